// How one value varies across the lanes of a packet.
#pragma once

#include <cstdint>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// In elements. Past this stride, moving a run's whole range costs more than a gather.
inline constexpr std::int64_t widest_step = 8;

/// The lanes fall into runs. In each, a lane's value is that of the first lane, the *lead*, plus `stride`
/// for each step, modulo the type's range. Only 32- and 64-bit integers and pointers have a stride or
/// several runs. Nothing is said of inactive lanes.
struct lane_pattern {
  std::uint32_t run = 1;  ///< In lanes: a power of two, and 1 if nothing is known.
  std::int64_t stride = 0;
  std::uint32_t zero_bits = 0;  ///< The low bits that are zero in every lead.
  /// No run wraps around: with leads kept in 64 bits, lead plus steps is the value as a whole number.
  bool exact = false;
  bool non_negative = false;  ///< Implies `exact`.
  /// `run` and `stride` hold for most packets, as for a clamped index. Worth a test before a gather.
  bool guessed = false;

  [[nodiscard]] bool is_varying() const { return run == 1 || guessed; }
  [[nodiscard]] bool is_uniform(std::uint32_t width) const { return run == width && stride == 0 && !guessed; }

  friend bool operator==(const lane_pattern&, const lane_pattern&) = default;
};

/// Whether the operation never overflows, so that it can be applied to leads in 64 bits.
inline bool is_signed_linear(const ir::instruction& in) {
  return is_signed(in.type) && (in.op == ir::opcode::add || in.op == ir::opcode::subtract ||
                                in.op == ir::opcode::multiply || in.op == ir::opcode::negate);
}

}  // namespace kerjit::jit::cpu
