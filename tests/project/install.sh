#!/usr/bin/env bash
# usage: install.sh BUILD_FOLDER LIBDIR. Installs, moves the tree, and uses it in each way that a user can.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export KERJIT_CACHE_DIR=$work/cache

cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/moved"
if grep -rIl -e "$work/first" -e "$1" "$work/moved"; then
  echo "^ these installed files name an absolute path" && exit 1
fi

cmake -S "$here/consumer" -B "$work/consumer" -G Ninja "-DCMAKE_PREFIX_PATH=$work/moved"
cmake --build "$work/consumer"
"$work/consumer/saxpy"

read -ra flags <<<"${CXXFLAGS:-} $(PKG_CONFIG_PATH=$work/moved/$2/pkgconfig pkg-config --cflags --libs kerjit)"
"$CXX" "$here/../../samples/saxpy.cpp" "${flags[@]}" -o "$work/saxpy"
"$work/saxpy"

"$work/moved/bin/kerjit-cache" list | grep saxpy
