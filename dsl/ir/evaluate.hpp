// The folder: what each scalar operation means. Values are their bits, zero-extended.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <cstdint>
#include <span>

namespace kerjit::ir {

/// Applies a KJ_SCALAR operation to operands of one type. Signed overflow wraps, `x / 0` is 0 and `x % 0` is
/// `x`. A shift count is unsigned. `min` and `max` ignore a NaN and put -0 below +0.
std::uint64_t evaluate(opcode op, type operand_type, std::span<const std::uint64_t> operands);

/// The `cast` operation. Every conversion to a float rounds once, to nearest even.
std::uint64_t convert(std::uint64_t bits, type from, type to);

}  // namespace kerjit::ir
