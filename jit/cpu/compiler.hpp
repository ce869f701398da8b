// The CPU back end's compiler: an SPMD vectoriser in front of LLVM.
#pragma once

#include <memory>
#include <string_view>

#include "jit/compiler.hpp"

namespace kerjit::jit::cpu {

/// LLVM is loaded by the first compilation.
std::unique_ptr<compiler> make_compiler();

/// The target named "avx512", "avx2" or "baseline"; for an empty name, the best that this processor runs.
/// Loads nothing. Throws errc::invalid for another name, and errc::feature_not_supported for an instruction
/// set that the processor lacks.
target host_target(std::string_view isa_name);

}  // namespace kerjit::jit::cpu
