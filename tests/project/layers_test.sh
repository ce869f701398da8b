#!/usr/bin/env bash
# layers.py passes a clean tree, and names each kind of wrong dependency.
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree"/{docs,jit/unlisted,include/kerjit/dsl}
for folder in dsl jit/analysis jit/cuda runtime/device runtime/queue algorithms; do
  mkdir -p "$tree/$folder"
  echo "| \`$folder\` | Its files |" >>"$tree/docs/architecture.md"
done
echo '#include "runtime/queue/first.hpp"' >"$tree/runtime/queue/second.hpp"
check=(python3 "$(dirname "$0")/layers.py" "$tree")
"${check[@]}"

while read -r file header complaint; do
  echo "#include $header" >"$tree/$file"
  if output=$("${check[@]}" 2>&1) || [[ $output != *"${complaint:-$file:1:}"* ]]; then
    echo "$header in $file was not reported" && exit 1
  fi
  rm "$tree/$file"
done <<EOF
dsl/a.cpp "jit/analysis/b.hpp"
runtime/device/a.cpp "runtime/queue/b.hpp"
runtime/queue/a.cpp "algorithms/b.hpp"
runtime/queue/first.cpp "runtime/queue/second.hpp" include each other
jit/unlisted/a.cpp <vector> the map lacks jit/unlisted
include/kerjit/dsl/a.hpp <kerjit/runtime/queue.hpp>
jit/cuda/a.cpp <cuda.h>
include/kerjit/a.hpp <nvrtc.h>
include/kerjit/a.hpp <llvm/IR/Module.h>
runtime/queue/a.cpp <llvm/IR/Module.h>
runtime/queue/a.cpp <cuda.h>
runtime/queue/a.cpp <kerjit/algorithms.hpp>
jit/analysis/a.cpp "../b.hpp"
EOF
