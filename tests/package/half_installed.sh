#!/usr/bin/env bash
# Usage: half_installed.sh SOURCE
# Each optional package is described to pkg-config, but its files are gone. Configuring must still work.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for module in ompi-c openblas clblast; do
  printf 'Name: %s\nDescription: half\nVersion: 1\nCflags: -I%s\nLibs: -L%s -lgone\n' \
    "$module" "$work/gone" "$work/gone" >"$work/$module.pc"
done
PKG_CONFIG_PATH=$work cmake -S "$1" -B "$work/build" | tee "$work/output"
for name in scalapack openblas clblast; do grep -q "$name is missing or incomplete" "$work/output"; done
grep -q HETERO_BUILD_BENCH:BOOL=ON "$work/build/CMakeCache.txt"
