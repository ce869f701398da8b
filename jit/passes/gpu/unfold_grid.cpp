#include <array>
#include <cstddef>

#include "dsl/ir/builder.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/variants/item_layout.hpp"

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

  const auto threads_along = [&](std::size_t axis) {
    const value items =
        out.cast(u64, out.argument(i64, offsetof(ir::launch_values, global_size) + (8 * axis)));
    if (axis != 0 || layout == coarsening::none) return items;
    const value skew = out.cast(u64, out.argument(u16, offsetof(ir::launch_values, skew)));
    const value stretch = out.number(u64, item_distance(layout) * items_per_thread);
    const value stretches = divide_up(out.apply(opcode::add, items, skew), stretch);
    return out.apply_number(opcode::multiply, stretches, item_distance(layout));
  };
  const auto count_along = [&](std::size_t axis) {
    const value group_size = hardware(opcode::local_size, i32, axis);
    return divide_up(threads_along(axis), group_size);
  };
  const auto exists = [&](value id, std::size_t axis) {
    const value threads = threads_along(axis);
    return out.apply(opcode::less, out.apply(opcode::multiply, id, hardware(opcode::local_size, i32, axis)),
                     threads);
  };
  const auto counting_on = [&](value slower, std::size_t axis) {
    const value id = hardware(opcode::group_id, i64, axis);
    return out.apply(opcode::add,
                     out.apply(opcode::multiply, slower, hardware(opcode::group_count, i64, axis)), id);
  };

  // Dividing costs more than a short kernel's own work, and is not needed if the grid has the launch's width.
  const value width = hardware(opcode::group_count, i64, 0);
  const value column = out.variable(hardware(opcode::group_id, i64, 0));
  const value row = out.variable(counting_on(hardware(opcode::group_id, i64, 2), 1));
  const value is_narrower = exists(width, 0);
  const value is_wider = out.logical_not(exists(out.apply_number(opcode::subtract, width, 1), 0));
  out.open_if(out.apply(opcode::bit_or, is_narrower, is_wider));
  const value position = counting_on(out.read(row), 0);
  out.write(column, out.apply(opcode::modulo, position, count_along(0)));
  out.write(row, out.apply(opcode::divide, position, count_along(0)));
  out.close();

  std::array<value, 3> ids{out.read(column), out.read(row), out.number(u64, 0)};
  const std::size_t slowest = f.metadata.rank == 3 ? 2 : 1;
  if (slowest == 2) {
    ids[2] = out.apply(opcode::divide, ids[1], count_along(1));
    ids[1] = out.apply(opcode::modulo, ids[1], count_along(1));
  }
  const value is_needed = exists(ids.at(slowest), slowest);
  std::array<value, 3> counts{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    counts.at(axis) = out.cast(i64, count_along(axis));
    ids.at(axis) = out.cast(i64, ids.at(axis));
  }
  out.open_if(is_needed);
  for (const value v : f.values()) {
    const bool is_id = f[v].op == opcode::group_id;
    out.became[v] =
        is_id || f[v].op == opcode::group_count ? (is_id ? ids : counts).at(f[v].immediate) : out.copy(v);
  }
  out.close();
  return std::move(out.result);
}

}  // namespace kerjit::jit::passes
