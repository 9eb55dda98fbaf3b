# shellcheck shell=bash
# Sourced by ./dev. Builds for Windows x64 in build/windows, packs the result, and tests it under Wine.
# shellcheck disable=SC2154  # ./dev sets the other folders
windows=$root/build/windows
windows_tests=$root/tests/targets/windows
# shellcheck source=tests/targets/windows/fetch.sh
source "$windows_tests/fetch.sh"

runtime_dlls=("$windows"/compiler/x86_64-w64-mingw32/lib/{libgcc_s_seh-1,libstdc++-6}.dll
  "$windows"/libraries/usr/bin/{libtbb12,libuv}.dll "$windows"/conda/Library/bin/icu{uc,dt}78.dll)

# cross_configure SOURCE BUILD OPTION...
cross_configure() {
  cmake -S "$1" -B "$2" -G Ninja --log-level=ERROR -Wno-dev --no-warn-unused-cli \
    --toolchain "$windows_tests/toolchain.cmake" "${@:3}" >/dev/null
}

# cross_compile BUILD TARGET: silent unless it fails.
cross_compile() {
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$2" >"$1/log" ||
    { cat "$1/log" >&2 && return 1; }
}

build_for_windows() {
  say "building libhetero for Windows"
  # This machine's Python finds nanobind. The headers and the library are those of the one for Windows.
  cross_configure "$root" "$windows/build" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DHETERO_BUILD_{BENCH,PYTHON}=ON "-DHETERO_WERROR=${HETERO_WERROR:-OFF}" \
    "-DPython_EXECUTABLE=$tools/bin/python" "-DPython_INCLUDE_DIR=$windows/conda/include" \
    "-DPython_LIBRARY=$windows/conda/libs/python311.lib" -DNB_SUFFIX=.cp311-win_amd64.pyd \
    "-Dnanobind_DIR=$("$tools/bin/python" -m nanobind --cmake_dir)" \
    "-DPython_NumPy_INCLUDE_DIR=$windows/conda/Lib/site-packages/numpy/_core/include"
  cross_compile "$windows/build" all
}

# add_runtime DLL_FOLDER LICENCE_FOLDER
add_runtime() {
  cp "${runtime_dlls[@]}" "$1"
  x86_64-w64-mingw32-strip "$1"/{hetero,lib}*.dll "$1"/*.exe
  cp -r "$windows/licences" "$2"
}

make_zip() {
  local name
  name=libhetero-$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$windows/build/CMakeCache.txt")-windows-x64
  local tree=$windows/packing/$name
  cmake --install "$windows/build" --prefix "$tree" --strip >/dev/null
  add_runtime "$tree/bin" "$tree/licences"
  # GNU ld writes import libraries in a form of its own. This is Microsoft's, which both linkers take.
  lld-link /machine:x64 "/def:$windows/build/lib/hetero.def" /out:hetero2.dll "/implib:$tree/lib/hetero.lib"
  cmake -E chdir "$windows/packing" cmake -E tar cf "$windows/$name.zip" --format=zip "$name"
}

make_wheel() {
  local tree=$windows/packing/wheel metadata
  cmake --install "$windows/build" --prefix "$tree" --component python --strip >/dev/null
  (cd "$root" && "$tools/bin/python" -c 'import sys, scikit_build_core.build as backend
backend.prepare_metadata_for_build_wheel(sys.argv[1])' "$tree" >/dev/null)
  metadata=$(echo "$tree"/*.dist-info)
  sed -i 's/^Tag: .*/Tag: cp311-cp311-win_amd64/' "$metadata/WHEEL"
  add_runtime "$tree/hetero" "$metadata/licenses"
  "$tools/bin/wheel" pack --dest-dir "$windows" "$tree" >/dev/null
}

pack_for_windows() {
  rm -rf "$windows"/{packing,*.zip,*.whl}
  make_zip
  make_wheel
}

test_under_wine() {
  export WINEPREFIX=$windows/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
  # Wine reads the names of files in the locale's encoding.
  export LC_ALL=C.UTF-8 POCL_CACHE_DIR=$build/pocl-cache
  unset HETERO_OPTIONS WINEPATH
  mkdir -p "$WINEPREFIX" "$POCL_CACHE_DIR"
  # PoCL is spared compiling the kernels that the Linux tests have run.
  ln -sfT "$POCL_CACHE_DIR" "$windows/build/pocl-cache"
  # Otherwise the first test starts Wine's services, and is not over until they close its output.
  wineserver --kill || true
  wineserver --wait
  wineserver --persistent
  trap 'wineserver --kill' EXIT
  wineboot >"$windows/wineboot.log" 2>&1
  # Beside CTest, to save time. These get no DLL that the zip or the wheel lacks.
  "$tools/bin/python" -m pytest -q -rfEs -p no:cacheprovider "$windows_tests" >"$windows/pytest.log" 2>&1 &
  local status=0
  WINEPATH=$(dirname "${runtime_dlls[@]}" | paste -sd ';') \
    ctest --test-dir "$windows/build" --parallel "$(nproc)" --output-on-failure --no-tests=error || status=$?
  wait $! || status=$?
  cat "$windows/pytest.log"
  return "$status"
}
