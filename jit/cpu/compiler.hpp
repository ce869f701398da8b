// The CPU back end's compiler: an SPMD vectoriser in front of LLVM.
#pragma once

#include <memory>

#include "jit/compiler.hpp"
#include "jit/cpu/isa.hpp"

namespace kerjit::jit::cpu {

/// LLVM is loaded by the first compilation.
std::unique_ptr<compiler> make_compiler();

}  // namespace kerjit::jit::cpu
