// DWARF line information, so that gdb shows the user's source.
#pragma once

#include <llvm-c/DebugInfo.h>

#include <vector>

#include "jit/cpu/llvm/handles.hpp"
#include "jit/cpu/plan.hpp"

namespace kerjit::jit::cpu {

/// Gives the function a scope, and returns LLVM's form of each of the plan's locations.
std::vector<LLVMMetadataRef> make_line_table(LLVMValueRef function, const kernel_plan& plan);

}  // namespace kerjit::jit::cpu
