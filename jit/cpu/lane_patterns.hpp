// How each value varies across the lanes of a packet, and where the lanes part.
//
// What is the same in all lanes is computed once, and an address that steps evenly is one vector access.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/cpu/lane_pattern.hpp"

namespace kerjit::jit::cpu {

struct lane_patterns {
  std::vector<lane_pattern> of;  ///< By value and variable.
  /// By `if_`, `else_`, `loop`, `block` and `phase`: whether some lanes may wait at its end while others run
  /// in it. By `write`: whether lanes that are inactive now will read their old value. By `drop_out`: whether
  /// other lanes may stay.
  std::vector<bool> diverges;
};

/// Takes a planned function. `small` is the launch's fact.
lane_patterns find_lane_patterns(const ir::function& f, std::uint32_t width, bool small);

}  // namespace kerjit::jit::cpu
