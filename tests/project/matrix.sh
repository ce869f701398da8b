#!/usr/bin/env bash
# usage: matrix.sh NAME [CMAKE_OPTION...]. Builds the configurations whose name contains NAME, each in a folder
# build-NAME, and uses each as a package or runs its tests. ./dev matrix installs what this needs.
set -euo pipefail
cd "$(dirname "$0")/../.."
consume=tests/project/consume.sh
options=("${@:2}" -DKERJIT_WERROR=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
llvm_19=-DLLVM_DIR=/usr/lib/llvm-19/lib/cmake/llvm
llvm_22=-DLLVM_DIR=$PWD/.cache/llvm-22/usr/lib/llvm-22/lib/cmake/llvm

# Installing it would make it every other build's LLVM, so it is only unpacked.
unpack_llvm_22() (
  [ ! -d .cache/llvm-22 ] || return 0
  mkdir -p .cache/llvm-22.partial && cd .cache/llvm-22.partial
  apt-get -qq download llvm-22{,-dev,-runtime,-tools,-linker-tools} libllvm22
  for file in *.deb; do dpkg-deb --extract "$file" . && rm "$file"; done
  mv "$PWD" ../llvm-22
)

# package CMAKE_OPTION...: built by g++, used by both compilers.
package() {
  cmake -B "$build" -G Ninja --log-level=ERROR --no-warn-unused-cli "${options[@]}" "$@" >/dev/null
  cmake --build "$build" --target kerjit-cache saxpy -- --quiet
  CXX=g++ $consume install "$build"
  CXX=clang++-19 $consume deb "$build"
}

gcc-llvm19() { package "$llvm_19"; }

gcc-no-cpu() { package -DKERJIT_CPU=OFF; }

# Another LLVM can change any kernel's code, so the behaviour tests run too.
gcc-llvm22-no-cuda() {
  unpack_llvm_22
  package "$llvm_22" -DKERJIT_CUDA=OFF
  cmake --build "$build" --target behaviour_tests unit_tests -- --quiet
  ctest --test-dir "$build" --output-on-failure -R '^(unit|behaviour\.(cpu|avx2))$'
}

clang-llvm19-fetched() {
  export CXX=clang++-19 CC=clang-19
  $consume fetch "$build" "${options[@]}" "$llvm_19"
  CXX=g++ $consume install "$build"
}

# without_a_device CUDA_ROOT CMAKE_OPTION...: the unit tests of the CUDA back end, unoptimised.
without_a_device() {
  cmake -B "$build" -G Ninja --log-level=ERROR --no-warn-unused-cli "${options[@]}" -DKERJIT_CPU=OFF \
    -DCMAKE_BUILD_TYPE=None "-DKERJIT_CUDA_INCLUDE_DIR=$1/include" "${@:2}" >/dev/null
  cmake --build "$build" --target unit_tests -- --quiet
  CUDA_PATH=$1 ctest --test-dir "$build" --output-on-failure --no-tests=error -R '^unit$'
}

# The oldest headers, with the NVRTC that comes with them.
gcc-cuda12() {
  cmake/fetch_cuda.sh "$PWD/.cache/cuda/12.4" 12.4
  without_a_device "$PWD/.cache/cuda/12.4"
}

# Installing them would add an architecture to the system, so they are only unpacked.
unpack_arm_libraries() (
  [ ! -d .cache/arm64 ] || return 0
  mkdir -p .cache/arm64.partial/lists/partial && cd .cache/arm64.partial
  apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 "-oDir::State::Lists=$PWD/lists"
    -oDir::State::status=/dev/null "-oDir::Cache=$PWD/lists")
  "${apt[@]}" update
  "${apt[@]}" download libfmt9 libfmt-dev libgtest-dev libgmock-dev libpng16-16 libpng-dev zlib1g-dev
  for file in *.deb; do dpkg-deb --extract "$file" . && rm "$file"; done
  rm -r lists
  mv "$PWD" ../arm64
)

gcc-aarch64() {
  local cuda=$PWD/.cache/cuda/13.0-aarch64 libraries=$PWD/.cache/arm64/usr
  unpack_arm_libraries
  cmake/fetch_cuda.sh "$cuda" 13.0 --platform manylinux2014_aarch64 --platform manylinux_2_27_aarch64
  # Without the CPU back end only Boost's headers are used, so this machine's serve.
  without_a_device "$cuda" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    "-DCMAKE_PREFIX_PATH=$libraries;/usr/lib/x86_64-linux-gnu/cmake" \
    "-DCMAKE_CROSSCOMPILING_EMULATOR=$PWD/tests/project/on_aarch64.sh"
}

names=(gcc-llvm19 gcc-no-cpu gcc-llvm22-no-cuda clang-llvm19-fetched gcc-cuda12 gcc-aarch64)
verdicts=()
for name in "${names[@]}"; do
  [[ $name == *"$1"* ]] || continue
  printf '\n== %s\n' "$name"
  build=build-$name
  set +e # As a condition, the subshell would not stop at its first failure.
  (set -e && "$name")
  case $? in 0) verdicts+=("passed  $name") ;; *) verdicts+=("FAILED  $name") ;; esac
done
[ ${#verdicts[@]} != 0 ] || { echo "no configuration's name contains $1; there are ${names[*]}" >&2 && exit 2; }
printf '%s\n' '' "${verdicts[@]}"
[[ ${verdicts[*]} != *FAILED* ]]
