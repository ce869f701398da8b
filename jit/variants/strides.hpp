// What a launch knows about the strides of a kernel's mdspans.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dsl/ir/metadata.hpp"

namespace kerjit::jit {

/// One mdspan parameter.
struct mdspan_layout {
  std::uint32_t parameter;
  std::uint32_t rank;
  std::uint32_t strides_offset;  ///< In the argument block.
  /// Of the strides that it is likeliest to share: the nearest earlier mdspan's of its rank. 0 if there is
  /// none.
  std::uint32_t model_offset;
  /// In the masks of `launch_facts`. The last bit stands for all the remaining mdspans together.
  std::uint8_t bit;

  [[nodiscard]] std::size_t offset_of(std::size_t dimension) const {
    return strides_offset + (sizeof(std::int64_t) * dimension);
  }
};

std::vector<mdspan_layout> find_mdspans(const ir::metadata& kernel);

}  // namespace kerjit::jit
