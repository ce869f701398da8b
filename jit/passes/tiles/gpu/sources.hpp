// What the launch's facts prove about the array behind an access.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jit/passes/tiles/access.hpp"
#include "jit/variants/strides.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::tiles::gpu {

/// An mdspan argument, or what indices leave of one, whose rows are contiguous and start at multiples of 16
/// bytes.
struct aligned_source {
  std::uint32_t parameter = 0;
  std::vector<std::uint32_t> dimensions;  ///< As in `ir::tensor_map`.
  std::vector<ir::value> positions;       ///< In that order.
  bool has_aligned_ends = false;
};

class sources {
 public:
  sources(const ir::function& f, const launch_facts& facts);

  [[nodiscard]] std::optional<aligned_source> of(const tile_access& access) const;
  /// Whether the tile's first column is sure to be a multiple of `count`, a power of two.
  [[nodiscard]] bool starts_at_multiple(const tile_access& access, int count) const;
  /// Whether this parameter is an mdspan whose rows do not all start at multiples of 16 bytes.
  [[nodiscard]] bool has_odd_rows(std::int32_t parameter) const;

 private:
  [[nodiscard]] std::optional<std::uint32_t> dimension_with(const mdspan_layout& array,
                                                            ir::value extent) const;
  [[nodiscard]] bool is_stride(const mdspan_layout& array, std::uint32_t dimension, ir::value v) const;
  [[nodiscard]] bool add_dropped(const mdspan_layout& array, ir::value base, aligned_source& found) const;
  [[nodiscard]] std::uint32_t unit_dimension(const mdspan_layout& array) const;

  const ir::function& f_;
  launch_facts facts_;
  std::vector<mdspan_layout> arrays_;
  std::vector<int> zero_bits_;  ///< How many low bits of each integer are sure to be zero.
};

}  // namespace kerjit::jit::tiles::gpu
