#!/usr/bin/env bash
# Usage: lapack.sh LIBRARY TESTERS s|d|c|z OPTIONS PART...
# Runs parts of LAPACK's testers with a device: a split of 1 is the device backend. The parts are linear, eigen,
# generalised and singular.
set -euo pipefail
library=$1 testers=$2 type=$3 options=$4
[[ -x $testers/xlintst$type && -e $testers/liblapack.so.3 ]] ||
  { echo "skipped: liblapack-test or liblapack3 is not installed"; exit 77; }
output=$(mktemp)
trap 'rm -f "$output"' EXIT
letter=${type^^}
if [[ $type == [cz] ]]; then hermitian=he orthogonal=un; else hermitian=sy orthogonal=or; fi

fail() { cat "$output"; echo "FAILED: $*"; exit 1; }

# A tester exits with 0 whatever it finds, so its words are read. It gets reference BLAS, since its test of slatrs3
# fails on OpenBLAS alone.
run() {
  LD_LIBRARY_PATH=$testers:$testers/../blas:${LD_LIBRARY_PATH:-} LD_PRELOAD=$library \
    HETERO_OPTIONS="timeout=3600 devices=0 $options log=summary" "$testers/$1$type" >"$output" 2>&1 || fail "the tester stopped"
  ! grep -qiE 'failed|error code|error messages|returned info|\*\*\*' "$output" || fail "the tester found an error"
}

expect_passed() {
  for tests in "$@"; do
    grep -qE "All tests for $letter$tests *passed the threshold" "$output" || fail "no pass for $tests"
  done
}

expect_on_device() {
  for routine in "$@"; do
    grep -qE "$type$routine +hetero +fixed split .* [1-9][0-9]+%" "$output" || fail "no device worked on $routine"
  done
  cat "$output"
}

# linear_tests SIZES PATH...
linear_tests() {
  local sizes=$1
  run xlintst <<END
Paths that the drop-in takes
$(wc -w <<<"$sizes") values of M
$sizes
$(wc -w <<<"$sizes") values of N
$sizes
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
$(printf "$letter%s\n" "${@:2}")
END
}

# Each backend cuts 70 into several panels.
linear() {
  local indefinite=("SY 10")
  [[ $hermitian == sy ]] || indefinite=("SY 11" "HE 10")
  linear_tests "0 1 5 70" "GE 11" "PO 9" "TR 18" "QR 8" "${indefinite[@]}"
  expect_passed {GE,PO,SY,"${hermitian^^}"}" "{routines,drivers} {TR,QR}" routines"
  expect_on_device getrf getrs getri gesv potrf potrs potri posv trtrs geqrf "$orthogonal"{gqr,mqr} {sy,"$hermitian"}{trf,trs,sv}
  linear_tests "0 1 27 52" "LS 6"
  expect_passed "LS drivers"
  expect_on_device gels gelsd
}

# Divide and conquer has two levels at 53. The routines' own tests call nothing that the drop-in takes.
# symmetric_tests PATH
symmetric_tests() {
  run xeigtst <<END
$1
4           values of N
0 1 5 53
1           value of NB, NBMIN and NX
20
2
1
50.0        threshold
$2           routines
T           drivers
T           error exits
1           the usual seed
$1 21
END
}

eigen() {
  symmetric_tests SEP F
  expect_passed "ST drivers"
  expect_on_device "$hermitian"{ev,evd,evr}
}

generalised() {
  symmetric_tests "${letter}SG" T
  expect_passed "SG "
  expect_on_device "$hermitian"gvd
}

singular() {
  run xeigtst <<END
SVD
7           shapes
0 1 5 52 27 33 27
3 1 4 27 52 27 33
1           value of NB, NBMIN, NX and NRHS
20
2
1
2
50.0        threshold
F           routines
T           drivers
T           error exits
1           the usual seed
${letter}BD 16
END
  expect_passed "BD drivers"
  expect_on_device gesdd gesvd
}

for part in "${@:5}"; do "$part"; done
