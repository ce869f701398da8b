// Finds the group's control: the control flow and values that can run once for a whole work-group.
#pragma once

#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// Regions are named by their opening instruction, and a second arm by its `else_`.
struct group_control {
  explicit group_control(const ir::function& f);

  /// Whether no region outside the group's control encloses `v`.
  [[nodiscard]] bool reaches(ir::value v) const {
    return regions.parent[v] == ir::no_value || includes[regions.parent[v]];
  }

  ir::region_map regions;
  std::vector<bool> holds_barrier;  ///< By region.
  /// By region: those that hold a barrier, and the `if_`s through which the whole group leaves one.
  std::vector<bool> includes;
  /// By region of the group's control: whether some items may wait at its end while others are still in it.
  std::vector<bool> parted;
  /// By value and variable: whether it may differ between items. By `leave` and `return_`: whether items may
  /// take it one by one.
  std::vector<bool> varies;
  /// By instruction: the innermost parted region around it, or `no_value`.
  std::vector<ir::value> parted_around;

 private:
  void include(ir::value region, bool group_may_leave, bool items_part);
};

}  // namespace kerjit::jit::cpu
