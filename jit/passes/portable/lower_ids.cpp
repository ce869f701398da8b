#include <cstddef>

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

value program_id(ir::rewriter& out, std::uint64_t axis) {
  using enum ir::type;
  const ir::metadata& kernel = out.result.metadata;
  if (!kernel.tiling.linear_grid) return out.emit(opcode::group_id, i64, {}, axis);
  const auto size = [&](std::uint64_t along) {
    return out.cast(u32, out.argument(i64, offsetof(ir::launch_values, global_size) + (8 * along)));
  };
  value id = out.cast(u32, out.emit(opcode::group_id, i64));
  for (std::uint64_t faster = 0; faster < axis; ++faster) id = out.apply(opcode::divide, id, size(faster));
  return out.cast(i64, axis + 1 == kernel.rank ? id : out.apply(opcode::modulo, id, size(axis)));
}

}  // namespace

ir::function lower_ids(const ir::function& f, const launch_facts& facts) {
  using enum ir::type;
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const opcode op = f[v].op;
    const std::uint64_t axis = f[v].immediate;
    if (op == opcode::global_size)
      return out.argument(i64, offsetof(ir::launch_values, global_size) + (8 * axis));
    if (op == opcode::global_offset)
      return out.argument(i64, offsetof(ir::launch_values, global_offset) + (8 * axis));
    if (op != opcode::global_id) return out.copy(v);
    if (f.metadata.index == ir::index_kind::tiles) return program_id(out, axis);
    const ir::type t = facts.small ? i32 : i64;
    const value group = out.cast(t, out.emit(opcode::group_id, i64, {}, axis));
    const value size = out.cast(t, out.emit(opcode::local_size, i32, {}, axis));
    const value id = out.cast(t, out.emit(opcode::local_id, i32, {}, axis));
    return out.cast(i64, out.apply(opcode::add, out.apply(opcode::multiply, group, size), id));
  });
}

}  // namespace kerjit::jit::passes
