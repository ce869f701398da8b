// Finds a kernel's spine: the control flow and values that can run once for a whole work-group.
#pragma once

#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// Regions are named by their opening instruction, an `else_` by itself or by its `if_`.
struct spine {
  explicit spine(const ir::function& f);

  /// Whether no region outside the spine encloses `v`.
  [[nodiscard]] bool reaches(ir::value v) const {
    return regions.parent[v] == ir::no_value || includes[regions.parent[v]];
  }

  ir::region_map regions;
  std::vector<bool> holds_barrier;  ///< By region.
  /// By region: those that hold a barrier, and the `if_`s through which the whole group leaves one.
  std::vector<bool> includes;
  /// By region of the spine: whether some items may wait at its end while others are still in it.
  std::vector<bool> parted;
  /// By value and variable: whether it may differ between items. By `leave` and `return_`: whether items may
  /// take it one by one.
  std::vector<bool> varies;
  /// By instruction: the innermost parted region around it, or `no_value`.
  std::vector<ir::value> parted_around;
};

/// Rewrites each `if_` that holds a barrier and whose condition varies as blocks and `leave`s, the one way
/// in which `split_into_phases` lets items part. An arm without a barrier goes first, so that the items that
/// return in it are gone by the other arm's barrier.
ir::function branches_to_leaves(const ir::function& f);

}  // namespace kerjit::jit::cpu
