// The shape of an instruction's result, given those of its operands.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/cpu/lane_patterns.hpp"

namespace kerjit::jit::cpu {

struct shape_rules {
  const ir::function& f;
  const std::vector<shape>& of;
  std::uint32_t width;
  bool small;

  /// For all but `variable`, `read` and `write`.
  [[nodiscard]] shape result(ir::value v) const;
};

/// Describes a packet that has either shape.
shape either(const shape& a, const shape& b);

/// Describes a packet whose lanes may each have this shape or some other.
shape mostly(shape usual);

}  // namespace kerjit::jit::cpu
