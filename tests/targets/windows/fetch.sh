# shellcheck shell=bash
# Sourced by target.sh. Puts a cross-compiler and the dependencies, built for Windows, into $windows.
# shellcheck disable=SC2154  # ./dev and target.sh set the folders

# Debian's own MinGW runs the destructors of thread_local objects on freed memory.
compiler_package=gxx_impl_win-64=15.2
conda_packages=(icu=78 python=3.11)
header_packages=(libeigen3-dev nlohmann-json3-dev libcli11-dev opencl-c-headers opencl-clhpp-headers)
source_packages=(onetbb fmtlib libuv1 zlib benchmark)

# from_conda FOLDER ARGUMENT...
from_conda() {
  CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --root-prefix "$windows/micromamba" --prefix "$1" \
    --override-channels --channel conda-forge "${@:2}" >&2
}

# The system's own apt state has no lists of sources, and stays as it is.
fetch_sources() {
  local state=$windows/apt release
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mkdir -p "$state/lists/partial" "$windows/sources"
  update_package_lists
  # shellcheck disable=SC2016  # apt fills these in
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' "Release: $release" |
    sort -u >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$windows/sources" && "${apt[@]}" source "${source_packages[@]}" >/dev/null)
}

# build_library NAME SOURCE OPTION...
build_library() {
  say "building $1 for Windows"
  cross_configure "$2" "$windows/sources/build/$1" -DCMAKE_INSTALL_PREFIX="$windows/libraries/usr" \
    -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS=-w -DBUILD_TESTING=OFF "${@:3}"
  cross_compile "$windows/sources/build/$1" install
}

# Only the DLL: its `install` would compile everything twice.
build_libuv() {
  local folder=$windows/sources/build/libuv source=("$windows"/sources/libuv1-*/)
  say "building libuv for Windows"
  cross_configure "${source[0]}" "$folder" -DBUILD_TESTING=OFF -DCMAKE_C_FLAGS="-O1 -w -fpermissive"
  cross_compile "$folder" uv
  cp -r "${source[0]}/include" "$windows/libraries/usr"
  cp "$folder/libuv.dll" "$windows/libraries/usr/bin"
  cp "$folder/libuv.dll.a" "$windows/libraries/usr/lib"
}

# Debian's source lacks the files that its CMake build needs for Windows.
build_zlib() (
  say "building zlib for Windows"
  cd "$windows"/sources/zlib-*/ || exit
  x86_64-w64-mingw32-gcc -O2 -w -c ./*.c
  x86_64-w64-mingw32-ar rcs "$windows/libraries/usr/lib/libz.a" ./*.o
  cp zlib.h zconf.h "$windows/libraries/usr/include"
)

# Its functions load OpenCL.dll when they are first called, so a program starts without it.
make_opencl_import_library() {
  {
    echo EXPORTS
    grep -oE '^cl[A-Z][A-Za-z0-9]+' /usr/include/CL/cl.h | sort -u
  } >"$windows/sources/OpenCL.def"
  (cd "$windows/sources" &&
    x86_64-w64-mingw32-dlltool --input-def OpenCL.def --dllname OpenCL.dll \
      --output-delaylib "$windows/libraries/usr/lib/libOpenCL.a")
}

# Of all that the zip and the wheel carry.
collect_licences() {
  local package folder=$windows/licences
  mkdir "$folder"
  for package in "${header_packages[@]}"; do cp "/usr/share/doc/$package/copyright" "$folder/$package.txt"; done
  for package in "${source_packages[@]}"; do cp "$windows/sources/$package"-*/debian/copyright "$folder/$package.txt"; done
  cp /usr/share/common-licenses/{Apache-2.0,GPL-3,MPL-2.0} "$folder"
  cp "$windows/compiler/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$folder/gcc.txt"
  find "$windows/micromamba" -path '*/icu-*/info/licenses/LICENSE' -exec cp {} "$folder/icu.txt" ';'
}

fetch_for_windows() {
  local recipe sources=$windows/sources
  recipe=$(cksum "${BASH_SOURCE[0]}" <(echo "${python_testers[@]}") | cut -d" " -f1 | xargs)
  ! grep -qsxF "$recipe" "$windows/fetched" || return 0
  say "fetching the compiler and the libraries for Windows"
  rm -rf "$windows"
  mkdir -p "$windows/libraries/usr/lib"
  from_conda "$windows/compiler" "$compiler_package"
  from_conda "$windows/conda" --platform win-64 "${conda_packages[@]}"
  "$tools/bin/pip" install --quiet --disable-pip-version-check --platform win_amd64 --python-version 3.11 \
    --only-binary :all: --target "$windows/conda/Lib/site-packages" "${python_testers[@]}" colorama
  fetch_sources
  dpkg --listfiles "${header_packages[@]}" | grep -E '^/usr/include/|\.cmake$' |
    tar --create --no-recursion --absolute-names --transform 's,^/,,' --files-from - |
    tar --extract --directory "$windows/libraries"
  collect_licences
  make_opencl_import_library
  build_library oneTBB "$sources"/onetbb-*/ -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF \
    -DTBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON -DTBB_ENABLE_IPO=OFF
  build_library fmt "$sources"/fmtlib-*/ -DFMT_TEST=OFF -DFMT_DOC=OFF
  build_libuv
  build_zlib
  build_library GoogleTest /usr/src/googletest -DCMAKE_CXX_FLAGS_RELEASE=-O0
  build_library "Google Benchmark" "$sources"/benchmark-*/ -DBENCHMARK_ENABLE_TESTING=OFF \
    -DBENCHMARK_ENABLE_WERROR=OFF -DHAVE_{STD_REGEX,STEADY_CLOCK}=ON -DGIT_VERSION=0.0.0 -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG
  echo "$recipe" >"$windows/fetched"
}
