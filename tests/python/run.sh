#!/usr/bin/env bash
# Usage: run.sh PYTHON BUILD_FOLDER
# Runs the package's own tests on a fresh copy of what was built.
set -euo pipefail
python=$1 build=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cmake --install "$build" --component python --prefix "$folder" >/dev/null
tests=$(dirname "${BASH_SOURCE[0]}")
cd "$folder"
PYTHONPATH=$folder PYTHONDONTWRITEBYTECODE=1 "$python" -m pytest -q -p no:cacheprovider --ignore "$tests/wheel" "$tests"
