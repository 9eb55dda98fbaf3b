# shellcheck shell=bash
# Sourced by ./dev. Unpacks each driver into a folder of its own, where no other program finds it. The file
# `unpacked` is written last, and says which version is there.

is_unpacked() { grep -qsxF "$2" "$1/unpacked"; }

# unpack_conda FOLDER PACKAGE
unpack_conda() {
  ! is_unpacked "$@" || return 0
  if ! command -v micromamba >/dev/null || [[ $(uname -m) != x86_64 ]]; then
    say "$2 comes from conda-forge and needs micromamba on x86-64, so its test will be skipped"
    return
  fi
  say "unpacking $2"
  rm -rf "$1"
  micromamba create --quiet --yes --root-prefix "${1%/*}/micromamba" --prefix "$1" \
    --override-channels --channel conda-forge "$2"
  echo "$2" >"$1/unpacked"
}

# unpack_deb FOLDER PACKAGE: only the libraries that it needs are installed.
unpack_deb() {
  ! is_unpacked "$@" || return 0
  if ! command -v apt-get >/dev/null; then
    say "$2 needs apt-get, so its test will be skipped"
    return
  fi
  say "unpacking $2"
  rm -rf "$1"
  mkdir -p "$1"
  update_package_lists
  (cd "$1" && apt-get -qq download "$2")
  apt_get satisfy "$(dpkg-deb --field "$1"/*.deb Depends)"
  dpkg-deb --extract "$1"/*.deb "$1"
  echo "$2" >"$1/unpacked"
}

# unpack_drivers FOLDER
unpack_drivers() {
  unpack_conda "$1/intel" intel-opencl-rt=2026.2
  unpack_conda "$1/pocl" pocl-cpu=7.1
  unpack_deb "$1/mesa" mesa-opencl-icd
}
