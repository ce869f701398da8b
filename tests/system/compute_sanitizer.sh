#!/usr/bin/env bash
# compute_sanitizer.sh BUILD_FOLDER [TOOL...]: runs the behaviour tests, the tile and array tests and the samples on the GPU under
# compute-sanitizer's memcheck, racecheck and synccheck, or the tools given. JOBS programs run at once;
# they take turns on the GPU, so more than a few slow down those that launch often.
set -euo pipefail
build=$1
tools=("${@:2}")
[ ${#tools[@]} != 0 ] || tools=(memcheck racecheck synccheck)
jobs=${JOBS:-4}
export KERJIT_DEVICE=${KERJIT_DEVICE:-cuda} KERJIT_CACHE_DIR=$build/sanitizer-cache logs=$build/sanitizer-logs
rm -rf "$logs"
mkdir -p "$logs"

# These run the program anew, and such a child hangs under the tool.
export left_out='lifetime.the_process_can_exit_with_work_running:lifetime.exit_lets_a_background_*'
# racecheck takes many minutes over 2^32 items that share no memory, and it distorts the times that a tuner compares.
export left_out_of_racecheck='*past_4_gib:launch.a_range_can_exceed_32_bits:autotuning.passes_over_a_candidate_that_is_thousands_*'

# check TOOL PROGRAM [SHARD]. Some tests are refused memory on purpose, which is no error of the kernels.
check() {
  local log=$logs/$1.${2##*/}${3:+.$3}.log size=()
  export GTEST_FILTER=-$left_out
  if [ "$1" = racecheck ]; then
    GTEST_FILTER+=:$left_out_of_racecheck
    # It takes up to a second for each iteration or matrix product, so these get their tiny problems.
    case ${2##*/} in conjugate_gradient | cublas_block | nbody) size=(tiny) ;; esac
  fi
  [ "${2##*/}" != transformer ] || size=(--weights q4 --most-tokens 3 "$logs/checkpoint" 1 2 3)
  [ -n "${3:-}" ] || unset GTEST_TOTAL_SHARDS
  if env ${3:+"GTEST_SHARD_INDEX=$3"} compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
    --target-processes application-only "$2" "${size[@]}" >"$log" 2>&1; then
    echo "clean   $* ($SECONDS s)"
  else
    echo "FAILED  $* ($SECONDS s): see $log"
    return 1
  fi
}
export -f check
mkdir -p "$logs/checkpoint"
PATH=/usr/bin:$PATH python3 -B "$(dirname "$0")/../transformer/checkpoints.py" "$logs/checkpoint"
export GTEST_TOTAL_SHARDS=$jobs

for tool in "${tools[@]}"; do
  seq -f "$tool $build/tests/behaviour_tests %g" 0 $((jobs - 1))
  echo "$tool $build/tests/tiles/tile_tests"
  echo "$tool $build/tests/arrays/array_tests"
  find "$build/samples" -maxdepth 1 -type f -executable -printf "$tool %p\n" | sort
done | xargs -L 1 -P "$jobs" bash -c 'check "$@"' check
