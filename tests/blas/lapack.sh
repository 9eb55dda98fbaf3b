#!/usr/bin/env bash
# Usage: lapack.sh LIBRARY TESTERS s|d|c|z SPLIT
# Runs the GE, PO and TR paths of LAPACK's tester with a device: a split of 1 is the device backend.
set -euo pipefail
library=$1 testers=$2 type=$3 split=$4
[[ -x $testers/xlintst$type && -e $testers/liblapack.so.3 ]] ||
  { echo "skipped: liblapack-test or liblapack3 is not installed"; exit 77; }
output=$(mktemp)
trap 'rm -f "$output"' EXIT

fail() { cat "$output"; echo "FAILED: $*"; exit 1; }

# Each backend cuts 70 into three blocks. The tester exits with 0 whatever it finds, so its words are read.
# It gets reference BLAS, since its test of slatrs3 fails on OpenBLAS alone.
letter=${type^^}
LD_LIBRARY_PATH=$testers:$testers/../blas:${LD_LIBRARY_PATH:-} LD_PRELOAD=$library \
  HETERO_OPTIONS="timeout=3600 devices=0 split=$split log=summary" "$testers/xlintst$type" >"$output" 2>&1 <<END ||
Paths that the drop-in takes
4           values of M
0 1 5 70
4           values of N
0 1 5 70
2           values of NRHS
1 15
1           value of NB, and its NX
20
1
1           value of RANK
50
30.0        threshold
T           routines
T           drivers
T           error exits
${letter}GE 11
${letter}PO 9
${letter}TR 18
END
  fail "the tester stopped"

! grep -qiE 'failed|error code|error messages|\*\*\*' "$output" || fail "the tester found an error"
for tests in "GE routines" "GE drivers" "PO routines" "PO drivers" "TR routines"; do
  grep -qE "All tests for $letter$tests +passed the threshold" "$output" || fail "no pass for $tests"
done
for routine in getrf getrs getri gesv potrf potrs potri posv trtrs; do
  grep -qE "$type$routine +hetero +fixed split .* [1-9][0-9]+%" "$output" || fail "no device worked on $routine"
done
cat "$output"
