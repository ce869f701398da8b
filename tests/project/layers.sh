#!/usr/bin/env bash
# usage: layers.sh ROOT. Fails, naming the lines, unless dependencies run one way:
# algorithms -> runtime -> jit -> dsl.
set -euo pipefail
cd "$1"
status=0

# forbid RULE HEADER_PATTERN FOLDER... [GREP_OPTION...]
forbid() {
  local found=0
  grep -rnE "^\s*#\s*include\s*[\"<]($2)" "${@:3}" || found=$?
  [ $found = 1 ] || { echo "^ $1" && status=1; }
}

runtime='runtime/|kerjit/runtime/|kerjit/kerjit\.hpp'
cuda='cuda[A-Za-z_]*\.h|nvrtc\.h|nvtx'
forbid "dsl must not depend on jit or runtime" "jit/|$runtime" dsl include/kerjit/dsl
forbid "jit must not depend on runtime" "$runtime" jit
forbid "only the algorithms may depend on the algorithms" 'algorithms/|kerjit/algorithms' dsl jit runtime include/kerjit/dsl include/kerjit/runtime
forbid "jit must not need the CUDA driver" 'cuda[A-Za-z_]*\.h' jit
forbid "public headers must not include internal, CUDA or LLVM headers" "dsl/|jit/|runtime/|algorithms/|llvm|$cuda" include
forbid "only the CUDA back end may include CUDA's headers" 'cuda[A-Za-z_]*\.h|nvrtc\.h' dsl jit runtime tools --exclude-dir=cuda
forbid "only the LLVM module may include LLVM's headers" 'llvm' dsl jit runtime tools --exclude-dir=llvm
forbid "the library must not depend on its tools, tests or benchmarks" 'tools/|tests/|bench/' dsl jit runtime algorithms include
forbid "a relative path would hide a dependency" '\.\./' dsl jit runtime include tools
exit $status
