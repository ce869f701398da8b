// Recognises machine code that ptxas is known to get wrong.
#pragma once

#include <string_view>

namespace kerjit::jit::cuda {

/// ptxas 13.0 turns `c + (-x >> n)` on signed 32-bit numbers into one LEA.HI.SX32 with a negated first
/// operand, which has another value. The prelude hides a kernel's own negations from it, but NVVM also forms
/// them, as from `~x + 1`, and forms such shifts from comparisons. Only `-O0` stops it.
bool has_negated_shift(std::string_view cubin);

inline constexpr std::string_view unoptimised_assembly = "--ptxas-options=-O0";

}  // namespace kerjit::jit::cuda
