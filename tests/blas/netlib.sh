#!/usr/bin/env bash
# Usage: netlib.sh LIBRARY TESTERS s|d|c|z
# Runs Netlib's Fortran and CBLAS level 3 testers with every call split between the CPU and a device.
set -euo pipefail
library=$1 testers=$2 type=$3
# The testers need the reference BLAS itself, though any BLAS satisfies their package.
[[ -x $testers/xblat3$type && -e $testers/libblas.so.3 ]] ||
  { echo "skipped: libblas-test or libblas3 is not installed"; exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

routines=(gemm symm syrk syr2k trmm trsm)
[[ $type == [cz] ]] && routines+=(hemm herk her2k)

fail() { cat output; echo "FAILED: $*"; exit 1; }

# run_tester PROGRAM INPUT VERDICT...: the testers exit with 0 whatever they find, so their words are read.
run_tester() {
  local program=$1 input=$2 routine verdict
  # 65 is their largest size. A fixed split cuts it into several blocks.
  sed -E 's/^[0-9]+( +NUMBER OF VALUES OF N)/4\1/; s/^[0-9 ]+( VALUES OF N)/0 1 7 65\1/' \
    "$testers/$input" >settings
  LD_LIBRARY_PATH=$testers:${LD_LIBRARY_PATH:-} LD_PRELOAD=$library \
    HETERO_OPTIONS="timeout=3600 devices=0 split=0.5 log=summary" "$testers/$program" <settings >output 2>&1 ||
    fail "$program stopped"
  if [[ -e ${type}blat3.out ]]; then cat "${type}blat3.out" >>output && rm "${type}blat3.out"; fi

  ! grep -qE 'FAIL|FATAL|SUSPECT|ABANDONED' output || fail "$program found an error"
  for routine in "${routines[@]}"; do
    for verdict in "${@:3}"; do
      grep -qiE "$type$routine *PASSED THE $verdict" output || fail "$program: no pass for $routine, $verdict"
    done
    grep -qE "$type$routine +hetero +fixed split .* [1-9][0-9]%" output || fail "no device worked on $routine"
  done
  cat output
}

run_tester "xblat3$type" "${type}blat3.in" 'TESTS OF ERROR-EXITS' 'COMPUTATIONAL TESTS'
run_tester "x${type}cblat3" "${type}in3" 'TESTS OF ERROR-EXITS' 'COLUMN-MAJOR +COMPUTATIONAL' 'ROW-MAJOR +COMPUTATIONAL'
