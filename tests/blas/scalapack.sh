#!/usr/bin/env bash
# Usage: scalapack.sh LIBRARY MPIEXEC PDGEMM
# Two ranks on this host multiply with a device each, in panels as deep as we asked for.
set -euo pipefail
library=$1 mpiexec=$2 pdgemm=$3

expect() { grep -qE "$1" <<<"$output" || { echo "FAILED: nothing matches '$1'"; exit 1; }; }

# PoCL is asked for two devices, so that there are two even without a GPU.
output=$("$mpiexec" --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader -np 2 \
  -x LD_PRELOAD="$library" -x POCL_DEVICES="pthread pthread" \
  -x HETERO_OPTIONS="timeout=3600 devices=0,1 split=0.5 log=calls" "$pdgemm" 1100 2>&1) || output+=$'\nmpiexec failed'
echo "$output"
[[ $output != *'mpiexec failed' ]]
expect 'n = 1100 on 2 x 1 ranks: .* 0 wrong elements'
expect 'local rank 0 of 2 has devices=0 threads='
expect 'local rank 1 of 2 has devices=1 threads='
expect 'dgemm 588x1100x1024 -> hetero .* [1-9][0-9]% on devices'
expect 'dgemm 512x1100x1024 -> hetero .* [1-9][0-9]% on devices'
