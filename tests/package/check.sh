#!/usr/bin/env bash
# Usage: check.sh installed|deb|fetched SOURCE BUILD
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
  read -ra flags < <(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs hetero)
  "${CC:-cc}" -std=c99 -Wall -Wextra -pedantic -Werror "$source/examples/multiply.c" "${flags[@]}" -o "$work/c"
  LD_LIBRARY_PATH=$libdir expect_output 'C = [58 64; 139 154]' "$work/c"
  if [[ -e $build/bin/hetero_gemm ]]; then
    expect_output '"verified"' "$1/bin/hetero_gemm" --size 64 --devices none --verify --json
  fi
  if [[ -e $build/lib/libhetero_blas.so ]]; then
    "${CC:-cc}" "$source/tests/package/link_blas.c" -L"$libdir" -Wl,-rpath,"$libdir" -lhetero_blas -o "$work/blas"
    expect_output 'C = [7 10; 15 22]' "$work/blas"
  fi
}

check_installed() {
  cmake --install "$build" --prefix "$work/first"
  mv "$work/first" "$work/moved"
  check_tree "$work/moved"
  cmake -S "$source/examples" -B "$work/examples" -DCMAKE_PREFIX_PATH="$work/moved" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{OpenCL,TBB,fmt,nlohmann_json}=ON --no-warn-unused-cli
  cmake --build "$work/examples"
  expect_output 'C(0, 0) = 6000,' "$work/examples/multiply_cpp"
  expect_output 'C = [58 64; 139 154]' "$work/examples/multiply_c"
  expect_output 'C ranges from 3000 to 3000' "$work/examples/multiply_eigen"
  local job
  for job in vector_add reduce particles transpose mandelbrot; do
    HETERO_OPTIONS='devices=0 split=0.5 log=calls' "$work/examples/$job" >"$work/job.txt" 2>&1
    expect_output "$job: 0 wrong" cat "$work/job.txt"
    expect_output '; CPU 50.0%; ' cat "$work/job.txt"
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
