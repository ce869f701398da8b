#!/usr/bin/env bash
# layers.sh passes a clean tree, and names each kind of wrong dependency.
set -euo pipefail
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree"/{dsl,jit/cuda,runtime,algorithms,tools,include/kerjit/{dsl,runtime}}
check=("$(dirname "$0")/layers.sh" "$tree")
"${check[@]}"

while read -r file header; do
  echo "#include $header" >"$tree/$file"
  if output=$("${check[@]}") || [[ $output != *"$file:1:"* ]]; then
    echo "$header in $file was not reported" && exit 1
  fi
  rm "$tree/$file"
done <<EOF
dsl/a.cpp "jit/engine/engine.hpp"
include/kerjit/dsl/a.hpp <kerjit/runtime/queue.hpp>
jit/a.cpp "runtime/backend/command.hpp"
jit/cuda/a.cpp <cuda.h>
include/kerjit/a.hpp <nvrtc.h>
include/kerjit/a.hpp <llvm/IR/Module.h>
runtime/a.cpp <llvm/IR/Module.h>
runtime/a.cpp <cuda.h>
runtime/a.cpp "algorithms/machinery/iteration_space.hpp"
jit/a.cpp "../runtime/command.hpp"
EOF
