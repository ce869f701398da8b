// How each value differs between the neighbouring items that share a thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

struct item_step {
  bool differs = false;
  bool depends_on_data = false;  ///< On memory or a variable that may differ between them.
  /// The value is the id along this axis, plus something that is the same for all of them.
  std::optional<std::uint8_t> follows_axis;
};

/// By value, in a `small` launch, for threads that have so many items along each axis.
std::vector<item_step> find_item_steps(const ir::function& f, const std::array<std::uint32_t, 3>& items);

}  // namespace kerjit::jit
