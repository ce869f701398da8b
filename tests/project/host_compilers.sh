#!/usr/bin/env bash
# g++ and clang++ evaluate operands in opposite orders, and must still give each kernel one cache key.
# usage: host_compilers.sh SOURCE_DIR BUILD_DIR OTHER_COMPILER [FLAG...], after the behaviour tests have run.
set -euo pipefail
source_dir=$1 build_dir=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

tests=(control_flow data_types group_algorithms operation_table value_semantics)
for test in "${tests[@]}"; do
  printf '#undef KJ_THIS_FILE\n#define KJ_THIS_FILE %s_file\n#include "%s"\n' "$test" "$source_dir/tests/behaviour/dsl/${test}_test.cpp"
done >all.cpp
printf '#include "%s"\n' "$source_dir"/tests/support/{main,testing}.cpp >>all.cpp
"$@" -std=c++20 -ffp-contract=off -Wall -Wextra -Werror -I"$source_dir" -I"$source_dir/include" all.cpp \
  -L"$build_dir/lib" -Wl,-rpath,"$build_dir/lib" -lkerjit -lgtest -lfmt -pthread -o other
KERJIT_DEVICE=cpu KERJIT_TEST_CACHES=$work/caches ./other --gtest_brief=1

entries() { "$build_dir/bin/kerjit-cache" list --dir "$1" | tail -n +2 | sort; }
entries "$build_dir/test-caches/behaviour_tests" >ours
entries caches/other >theirs
# An assertion's message holds the path by which its file was compiled.
different=$(join -v 2 ours theirs | sed /a_failed_assertion/d)
echo "$(wc -l <theirs) kernels${different:+; these have other keys:$'\n'$different}"
[ -s theirs ] && [ -z "$different" ]
