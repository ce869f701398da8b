// Between which items a value can differ.
#pragma once

#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// All false for a value that is the same in the whole launch.
struct dependence {
  bool group = false;
  bool sub_group = false;
  bool lane = false;
  bool data = false;  ///< It comes from a variable or from memory that differs between items.

  [[nodiscard]] bool varies_in_group() const { return sub_group || lane; }
  [[nodiscard]] bool varies() const { return group || varies_in_group(); }

  dependence& operator|=(const dependence& other) {
    group |= other.group;
    sub_group |= other.sub_group;
    lane |= other.lane;
    data |= other.data;
    return *this;
  }
};

/// By value. Cautious: whatever a variable holds counts as different in every item.
std::vector<dependence> find_dependences(const ir::function& f);

}  // namespace kerjit::jit
