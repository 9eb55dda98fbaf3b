#!/usr/bin/env bash
# Usage: python.sh LIBRARY
# Runs preload_test.py with the first Python that has NumPy. Set PYTHON to try a wheel in a virtual environment.
set -euo pipefail
for python in ${PYTHON:-python3 /usr/bin/python3}; do
  if "$python" -c 'import numpy' 2>/dev/null; then
    HETERO_BLAS=$1 exec "$python" "$(dirname "$0")/preload_test.py" --verbose
  fi
done
echo "skipped: no Python here has NumPy"
exit 77
