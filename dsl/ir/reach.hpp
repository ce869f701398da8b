// The memory that a kernel may reach through an argument. A span or an mdspan stays inside its view, but a
// ptr may go anywhere in the view's allocation. The launcher states that in the size, which a ptr hides:
//
//   0 or more   The view is the whole allocation.
//   0b10...     Two fields count the allocation's elements before the address, and from the address on.
//   0b11...     The allocation is not known. The complement counts the view's elements; 0 for a raw address.
//
// An mdspan with a negative stride also reaches below its address, and its size has the two fields likewise.
#pragma once

#include <kerjit/dsl/parameter.hpp>

#include <cstdint>
#include <optional>

#include "dsl/ir/byte_range.hpp"

namespace kerjit::ir {

inline constexpr int reach_field_bits = 31;
inline constexpr std::int64_t reach_field_mask = (std::int64_t{1} << reach_field_bits) - 1;
/// The sizes below this have the two fields, the first being the upper.
inline constexpr std::int64_t least_unknown_reach = INT64_MIN / 2;

/// The argument of a ptr that is given this view. `allocation` is empty if it is not known.
constexpr span_argument with_reach(span_argument view, std::uint32_t element_bytes, byte_range allocation) {
  if (view.address == 0 || view.size < 0) return view;
  const std::uint64_t before_bytes = view.address - allocation.begin;
  const std::uint64_t after_bytes = allocation.end - view.address;
  const std::uint64_t before = before_bytes / element_bytes;
  const std::uint64_t after = after_bytes / element_bytes;
  const bool is_known = allocation.begin <= view.address && view.address <= allocation.end &&
                        before_bytes % element_bytes == 0 && after_bytes % element_bytes == 0;
  if (is_known && before == 0 && after == static_cast<std::uint64_t>(view.size)) return view;
  if (!is_known || (before | after) > reach_field_mask) return {view.address, ~view.size};
  return {view.address, INT64_MIN | static_cast<std::int64_t>(before << reach_field_bits | after)};
}

/// Empty if it may be any memory.
constexpr std::optional<byte_range> reach_of(span_argument argument, std::uint32_t element_bytes) {
  const auto bytes = [&](std::int64_t count) { return static_cast<std::uint64_t>(count) * element_bytes; };
  if (argument.size >= 0) return byte_range::of(argument.address, bytes(argument.size));
  if (argument.size >= least_unknown_reach) return std::nullopt;
  return byte_range{argument.address - bytes(argument.size >> reach_field_bits & reach_field_mask),
                    argument.address + bytes(argument.size & reach_field_mask)};
}

/// The same, but the view itself where its allocation is not known.
constexpr std::optional<byte_range> known_reach_of(span_argument argument, std::uint32_t element_bytes) {
  if (argument.size >= least_unknown_reach && argument.size < span_argument::unknown_size)
    argument.size = ~argument.size;
  return reach_of(argument, element_bytes);
}

}  // namespace kerjit::ir
