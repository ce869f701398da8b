#include <array>
#include <cstddef>

#include "dsl/ir/builder.hpp"
#include "jit/item_layout.hpp"
#include "jit/passes/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function unfold_grid(const ir::function& f, coarsening layout, std::uint32_t items_per_thread) {
  using enum ir::type;
  ir::rewriter out{f};
  const auto hardware = [&](opcode op, ir::type t, std::size_t axis) {
    return out.cast(u64, out.emit(op, t, {}, axis));
  };
  const auto divide_up = [&](value a, value b) {
    return out.apply(opcode::divide, out.apply_number(opcode::subtract, out.apply(opcode::add, a, b), 1), b);
  };

  value rest = hardware(opcode::group_id, i64, 2);
  for (const std::size_t axis : {1, 0}) {
    rest = out.apply(opcode::add, out.apply(opcode::multiply, rest, hardware(opcode::group_count, i64, axis)),
                     hardware(opcode::group_id, i64, axis));
  }
  std::array<value, 3> ids{};
  std::array<value, 3> counts{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    value threads = out.cast(u64, out.argument(i64, offsetof(ir::launch_values, global_size) + (8 * axis)));
    if (axis == 0 && layout != coarsening::none) {
      const value skew = out.cast(u64, out.argument(u16, offsetof(ir::launch_values, skew)));
      const value stretches = divide_up(out.apply(opcode::add, threads, skew),
                                        out.number(u64, item_distance(layout) * items_per_thread));
      threads = out.apply_number(opcode::multiply, stretches, item_distance(layout));
    }
    const value count = divide_up(threads, hardware(opcode::local_size, i32, axis));
    counts.at(axis) = out.cast(i64, count);
    ids.at(axis) = out.cast(i64, out.apply(opcode::modulo, rest, count));
    rest = out.apply(opcode::divide, rest, count);
  }
  out.open_if(out.apply_number(opcode::equal, rest, 0));
  for (const value v : f.values()) {
    const bool is_id = f[v].op == opcode::group_id;
    out.became[v] =
        is_id || f[v].op == opcode::group_count ? (is_id ? ids : counts).at(f[v].immediate) : out.copy(v);
  }
  out.close();
  return std::move(out.result);
}

}  // namespace kerjit::jit::passes
