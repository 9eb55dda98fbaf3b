#!/usr/bin/env bash
# Usage: check.sh installed|eigen|standard|deb|fetched SOURCE BUILD
# Gets the library in one of the ways that an application does, and runs the examples against it.
set -euo pipefail
way=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
unset HETERO_OPTIONS

fail() { echo "FAILED: $*" >&2; exit 1; }
skip() { echo "skipped: $*"; exit 77; }

expect_output() {
  local wanted=$1 output
  shift
  output=$("$@")
  [[ $output == *"$wanted"* ]] || fail "$1 printed '$output', not '$wanted'"
}

# check_tree PREFIX: a C program builds through pkg-config, and the installed programs find their libraries.
check_tree() {
  local libdir flags
  libdir=$(dirname "$(find "$1" -name libhetero.so)")
  export PKG_CONFIG_PATH=$libdir/pkgconfig
  read -ra flags < <(pkg-config --cflags --libs hetero)
  flags+=("-Wl,-rpath,$(pkg-config --variable=libdir hetero)")
  "${CC:-cc}" -std=c99 -Wall -Wextra -pedantic -Werror "$source/examples/multiply.c" "${flags[@]}" -o "$work/c"
  expect_output 'C = [58 64; 139 154]' "$work/c"
  expect_output libhetero.so.2 objdump -p "$work/c"
  diff -r "$source/include" "$1/include" || fail "the installed headers are not the source's"
  if [[ -e $build/bin/hetero_gemm ]]; then
    expect_output '"verified"' "$1/bin/hetero_gemm" --size 64 --devices none --verify --json
  fi
  if [[ -e $build/bin/hetero_bench ]]; then
    expect_output 'f32 8x8x8/cpu' "$1/bin/hetero_bench" --shapes 8 --contenders cpu --benchmark_list_tests
  fi
  if [[ -e $build/lib/libhetero_blas.so ]]; then
    read -ra flags < <(pkg-config --libs hetero-blas)
    "${CC:-cc}" "$source/tests/package/link_blas.c" "${flags[@]}" -Wl,-rpath,"$libdir" -o "$work/blas"
    expect_output 'C = [7 10; 15 22]' "$work/blas"
  fi
}

# build_against PREFIX FOLDER: builds the project in FOLDER, which finds none of the library's dependencies.
build_against() {
  cmake -S "$source/$2" -B "$work/${2##*/}" -DCMAKE_PREFIX_PATH="$1" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{OpenCL,TBB,fmt,nlohmann_json}=ON --no-warn-unused-cli
  cmake --build "$work/${2##*/}"
}

check_installed() {
  cmake --install "$build" --prefix "$work/first"
  mv "$work/first" "$work/moved"
  check_tree "$work/moved"
  build_against "$work/moved" examples
  expect_output 'C(0, 0) = 6000,' "$work/examples/multiply_cpp"
  expect_output 'C = [58 64; 139 154]' "$work/examples/multiply_c"
  expect_output 'C ranges from 3000 to 3000' "$work/examples/multiply_eigen"
  HETERO_OPTIONS='timeout=3600 devices=0 split=1' "$work/examples/solve_eigen" 300 >"$work/solve.txt"
  grep -qE 'residual .*e-1[5-9]$' "$work/solve.txt"
  grep -v 'CPU did' "$work/solve.txt" | grep -qE ' did 100%'
  HETERO_OPTIONS='timeout=3600 devices=0 split=0.5' "$work/examples/decompose_eigen" >/dev/null
  HETERO_OPTIONS='timeout=3600 devices=0' "$work/examples/compare_splits" --benchmark_filter=n:512 >"$work/splits.txt"
  grep -qE 'percent:25/.*real_time .*share=0.25' "$work/splits.txt"
  OCL_ICD_VENDORS=$work/no-drivers/ expect_output ERROR "$work/examples/compare_splits" --benchmark_filter=n:512/percent:50
  local job
  for job in vector_add reduce particles transpose mandelbrot; do
    HETERO_OPTIONS='timeout=3600 devices=0 split=0.5 log=calls' "$work/examples/$job" >"$work/job.txt" 2>&1
    expect_output "$job: 0 wrong" cat "$work/job.txt"
    expect_output '; CPU 50.0%; ' cat "$work/job.txt"
  done
}

check_eigen() {
  [[ -e $build/lib/libhetero_blas.so ]] || skip "the drop-in BLAS is not built"
  cmake --install "$build" --prefix "$work/prefix"
  build_against "$work/prefix" tests/package/eigen
  expect_output '0 wrong' "$work/eigen/mixed_operands"
  expect_output '0 wrong' "$work/eigen/half_operands"
  local eigen
  read -ra eigen < <(pkg-config --cflags eigen3)
  ! "${CXX:-c++}" -std=c++20 -fsyntax-only -xc++ -I"$source/include" "${eigen[@]}" - 2>"$work/errors" <<END || fail "a sum compiles"
#include <hetero/eigen.hpp>
void f(hetero::Context& context, Eigen::MatrixXd& a) { hetero::gemm(context, 1, a + a, a, 0, a); }
END
  expect_output 'assign it to a matrix first' cat "$work/errors"
  [[ $(grep -c 'error:' "$work/errors") == 1 ]] || fail "a sum gives more than one error: $(cat "$work/errors")"
  HETERO_OPTIONS='timeout=3600 devices=0 split=0.5 log=calls' "$work/eigen/use_blas" >"$work/log" 2>&1
  expect_output '0 wrong' cat "$work/log"
  grep -E 'dgemm 300x200x100 -> hetero .* [1-9][0-9]% on devices' "$work/log" || fail "no device did the product"
  expect_output libhetero_blas.so objdump -p "$work/eigen/no_direct_call"
}

# Before C++20, each C++ header's first error says what to do, and the C header still compiles.
check_standard() {
  local header standard eigen compile=("${CXX:-c++}" -fsyntax-only -Wfatal-errors -xc++ -I"$source/include")
  read -ra eigen < <(pkg-config --cflags eigen3)
  for standard in c++14 c++17; do
    for header in "$source"/include/hetero/*.hpp; do
      ! "${compile[@]}" "${eigen[@]}" -std=$standard - <<<"#include \"$header\"" 2>"$work/errors" || fail "$header compiles"
      expect_output 'compile with -std=c++20' cat "$work/errors"
    done
    "${compile[@]}" -std=$standard - <<<'#include <hetero/hetero.h>'
  done
}

check_deb() {
  command -v dpkg-shlibdeps >/dev/null || skip "dpkg-shlibdeps is not installed"
  cpack --config "$build/CPackConfig.cmake" -B "$work"
  expect_output libtbb12 dpkg-deb --field "$work"/libhetero_*.deb Depends
  dpkg-deb --extract "$work"/libhetero_*.deb "$work/root"
  check_tree "$work/root/usr"
}

# This one sees the last commit, not the working tree.
check_fetched() {
  [[ -e $source/.git ]] || skip "the source is not a git checkout"
  cmake -S "$source/tests/package/fetch" -B "$work/application" -DREPOSITORY="file://$source" \
    -DCOMMIT="$(git -C "$source" rev-parse HEAD)" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,benchmark,CLI11}=ON --no-warn-unused-cli
  cmake --build "$work/application"
  expect_output 'C(0, 0) = 6000,' "$work/application/multiply_cpp"
  expect_output 'Total Tests: 0' ctest --test-dir "$work/application" --show-only
}

"check_$way"
