#!/usr/bin/env bash
# Builds and runs saxpy outside the checkout, with $CXX and $CXXFLAGS, as a user would.
#
#   consume.sh install BUILD                 find_package and pkg-config, from an installed tree that was moved
#   consume.sh deb BUILD                     the same, from the unpacked .deb
#   consume.sh fetch BUILD [CMAKE_OPTION...] FetchContent of this repository's HEAD, built in BUILD
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath -m "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export KERJIT_CACHE_DIR=$work/cache

copy_project() {
  mkdir -p "$1"
  cp -p "$root/tests/project/consumer/CMakeLists.txt" "$root/samples/saxpy.cpp" "$1"
}

# With neither the CPU back end nor a GPU, the right result is an error that says what is missing.
run_saxpy() {
  local output
  if output=$("$1" 2>&1); then
    "$2" list | grep saxpy
  elif grep -q '^KERJIT_CPU:BOOL=OFF' "$build/CMakeCache.txt" && [[ $output == *"no CUDA driver"* ]]; then
    echo "saxpy has no device here, and says so"
  else
    echo "$1 failed: $output" && return 1
  fi
}

use_prefix() {
  if grep -rIl -e "$work" -e "$build" -e "$root/" "$1"; then
    echo "^ these installed files name an absolute path" && return 1
  fi
  copy_project "$work/source"
  cmake -S "$work/source" -B "$work/build" -G Ninja "-DCMAKE_PREFIX_PATH=$1" --log-level=WARNING >/dev/null
  grep -q "^kerjit_DIR:PATH=$1/" "$work/build/CMakeCache.txt"
  cmake --build "$work/build" -- --quiet
  run_saxpy "$work/build/saxpy" "$1/bin/kerjit-cache"

  local flags
  read -ra flags <<<"${CXXFLAGS:-} $(PKG_CONFIG_LIBDIR=$(find "$1" -name pkgconfig) pkg-config --cflags --libs kerjit)"
  "${CXX:-c++}" "$work/source/saxpy.cpp" "${flags[@]}" -o "$work/saxpy"
  run_saxpy "$work/saxpy" "$1/bin/kerjit-cache"
}

case $1 in
  install)
    cmake --install "$build" --prefix "$work/first" >/dev/null
    mv "$work/first" "$work/moved"
    use_prefix "$work/moved"
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -B "$work" >/dev/null
    dpkg-deb --field "$work"/kerjit_*.deb Depends | grep libboost-dev
    dpkg-deb --extract "$work"/kerjit_*.deb "$work/unpacked"
    use_prefix "$work/unpacked/usr"
    ;;
  fetch)
    copy_project "$build/source"
    cmake -S "$build/source" -B "$build" -G Ninja "-DGIT_URL=file://$root" "-DGIT_TAG=$(git -C "$root" rev-parse HEAD)" \
      --log-level=WARNING "${@:3}" >/dev/null
    # A program's target alone must bring all that it needs to run.
    cmake --build "$build" --target saxpy -- --quiet
    "$build/saxpy"
    cmake --build "$build" -- --quiet
    ;;
  *) echo "consume.sh: no route is named $1" >&2 && exit 2 ;;
esac
