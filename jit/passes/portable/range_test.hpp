// The test that keeps an item of a range kernel inside its range.
#pragma once

#include "dsl/ir/builder.hpp"

namespace kerjit::jit::passes {

/// Whether the item is within the range along every axis from `first_axis` on.
inline ir::value is_in_range(ir::builder& out, std::uint32_t first_axis, bool small) {
  const ir::type t = small ? ir::type::i32 : ir::type::i64;
  ir::value inside = out.number(ir::type::boolean, 1);
  for (std::uint32_t axis = first_axis; axis < out.result.metadata.rank; ++axis) {
    const ir::value id = out.cast(t, out.emit(ir::opcode::global_id, ir::type::i64, {}, axis));
    const ir::value size = out.cast(t, out.emit(ir::opcode::global_size, ir::type::i64, {}, axis));
    inside = out.apply(ir::opcode::bit_and, inside, out.apply(ir::opcode::less, id, size));
  }
  return inside;
}

}  // namespace kerjit::jit::passes
