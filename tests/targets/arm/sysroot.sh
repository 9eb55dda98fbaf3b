#!/usr/bin/env bash
# Usage: sysroot.sh FOLDER PACKAGE...
# Unpacks these arm64 packages, and all that they depend on, into FOLDER. apt works on a state of its own, so
# the system is left as it is. The file `unpacked` is written last, and lists the packages.
set -euo pipefail
sysroot=$1
shift
! grep -qsxF "$*" "$sysroot/unpacked" || exit 0

echo "unpacking for arm64: $*" >&2
rm -rf "$sysroot"
state=$sysroot/apt
mkdir -p "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq -y --no-install-recommends -o APT::Architecture=arm64 -o APT::Architectures=arm64
  -o Dir::State="$state" -o Dir::State::Lists="$state/lists" -o Dir::State::status="$state/status"
  -o Dir::Cache="$state" -o Dir::Cache::Archives="$state/archives" -o Debug::NoLocking=true -o Acquire::Retries=3)
"${apt[@]}" update || echo "apt-get update failed; trying with the lists that it got" >&2
"${apt[@]}" --download-only install "$@"
printf '%s\0' "$state"/archives/*.deb | xargs -0 -P "$(nproc)" -I {} dpkg-deb --extract {} "$sysroot"
rm -r "$state"

# An absolute link would lead out of the folder.
find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
echo "$*" >"$sysroot/unpacked"
