// How each value of a range kernel changes from an item to the next one in its row.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// A row falls into *spells*: runs of items within which no comparison changes its result, no integer wraps
/// around, no index is clamped, and no quotient changes. A value that has a step is a function of ids and
/// arguments, and within a spell it grows by that much for each item.
struct row_step {
  std::optional<std::int64_t> step;  ///< Not 0 only for a pointer or an integer of 32 or 64 bits.
  /// Whether it is one of those comparisons, clamps or divisions, so that its step holds in a spell only.
  bool bounds_spell = false;
};

/// By value, of lowered IR. A division by a constant below `shortest_spell` gets no step.
std::vector<row_step> find_row_steps(const ir::function& f, std::int64_t shortest_spell);

}  // namespace kerjit::jit::cpu
