// Bounds on the integers that a kernel computes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// In a `small` launch, ids and sizes stay below this. The room up to 2^31 lets `i + 1`, the rounding of a
/// range to whole work-groups and an index's constant part stay within 32 bits too.
inline constexpr std::int64_t small_margin = 1 << 24;
inline constexpr std::int64_t small_limit = (std::int64_t{1} << 31) - (2 * small_margin);

/// Inclusive. A bool is 0 or 1. For a value that is not an integer, everything.
struct interval {
  __int128_t low;
  __int128_t high;

  static interval of(ir::type t);

  [[nodiscard]] bool is_single() const { return low == high; }
  [[nodiscard]] bool within(const interval& other) const { return low >= other.low && high <= other.high; }
};

/// Whether `v` is an item's id along some axis plus the launch's offset there, in 32 or 64 bits.
bool is_offset_id(const ir::function& f, ir::value v);

/// The bounds of `v`, given those of all earlier values. Assumes that signed arithmetic does not overflow.
/// Knows nothing of variables, memory, arguments or ids.
interval propagate(const ir::function& f, ir::value v, std::span<const interval> bounds);

/// The bounds of every value in any launch, or in any `small` one.
std::vector<interval> find_intervals(const ir::function& f, bool small);

}  // namespace kerjit::jit
