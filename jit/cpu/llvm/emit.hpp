// A planned kernel as a function of explicit vector code.
#pragma once

#include <llvm-c/Core.h>

#include <cstdint>

#include "jit/cpu/plan.hpp"

namespace kerjit::jit::cpu {

/// Adds a `kernel_entry` to the module, and gives its `launcher_bytes`.
std::uint64_t emit_kernel(LLVMModuleRef module, const kernel_plan& plan, const isa& set);

}  // namespace kerjit::jit::cpu
