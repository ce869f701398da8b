// Keeps ptxas from code that it is known to get wrong.
//
// From 12.2 to 13.0 at least, ptxas turns `c + (-x >> n)` on signed 32-bit numbers into one LEA.HI.SX32 with
// a negated first operand, which has another value. So generated code spells every negation as `kj_negate`,
// in which ptxas sees none. The compilers can still form one of their own; then the PTX is mended.
//
// ptxas 13.0 also turns `max(min(x, y), 0) == x` into one VIMNMX.RELU, whose predicate is not that test. That
// is rare, and hiding every `max(x, 0)` would cost time, so the PTX is mended only where the instruction
// appears.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cuda {

/// The x if the integer `v` is a roundabout -x, such as `~x + 1` or `(y - x) - y`.
std::optional<ir::value> negated_by(const ir::function& f, ir::value v);

/// NVRTC 13.5 does not make that instruction, and no release was seen to make it for sm_100 or later.
inline bool may_negate_shifts(std::pair<int, int> nvrtc_version, int arch) {
  return nvrtc_version < std::pair{13, 5} && arch < 100;
}

bool has_negated_shift(std::string_view cubin);

bool has_clamp_with_test(std::string_view cubin);

/// With each signed 32-bit shift by a constant as a `bfe`, and each maximum with 0 as a saturating `cvt`.
/// ptxas fuses those with nothing.
std::string mend_ptx(std::string_view ptx);

/// CUDA C++ that assembles to the functions of `ptx`, and two empty kernels. NVRTC takes PTX in no other way.
std::string source_of_ptx(std::string_view ptx);

/// Among a program's options, it records that its PTX was mended.
inline constexpr std::string_view ptx_mended = "-DKJ_PTX_MENDED";

}  // namespace kerjit::jit::cuda
