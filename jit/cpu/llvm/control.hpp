// Control flow under a mask of active lanes, and the loop over packets that a phase is.
//
// Code is skipped when no lane is active, so that what is uniform can run unmasked.
#pragma once

#include <cstdint>

#include "jit/cpu/llvm/instructions.hpp"

namespace kerjit::jit::cpu {

/// Emits the code of one group. Gives the bytes that it uses at `here.memory`, a multiple of
/// ir::max_alignment.
std::uint64_t emit_group(code& c, const kernel_plan& plan, surroundings here);

}  // namespace kerjit::jit::cpu
