// The pattern of an instruction's result, given those of its operands.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/cpu/lane_pattern.hpp"

namespace kerjit::jit::cpu {

struct lane_pattern_rules {
  const ir::function& f;
  const std::vector<lane_pattern>& of;
  std::uint32_t width;
  bool small;

  /// For all but `variable`, `read` and `write`.
  [[nodiscard]] lane_pattern result(ir::value v) const;
};

/// Describes a packet that has either pattern.
lane_pattern either(const lane_pattern& a, const lane_pattern& b);

/// Describes a packet whose lanes may each have this pattern or some other.
lane_pattern mostly(lane_pattern usual);

}  // namespace kerjit::jit::cpu
