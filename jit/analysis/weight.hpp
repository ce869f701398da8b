// A rough measure of how much machine code an instruction becomes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

inline std::uint32_t weight_of(const ir::instruction& in) {
  const ir::operation& row = ir::describe(in.op);
  if (row.has(ir::flag::costless)) return 0;
  const bool is_fast = row.scalar && in.immediate == ir::fast_math_allowed;
  return row.has(ir::flag::routine) && !is_fast ? 4 * std::max(ir::size_of(in.type), 1U) : 1;
}

}  // namespace kerjit::jit
