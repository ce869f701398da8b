#include "jit/passes/tiles/cpu/plan.hpp"

#include <algorithm>

#include "jit/analysis/origins.hpp"
#include "jit/passes/tiles/arena.hpp"

namespace kerjit::jit::tiles::cpu {

using ir::opcode;
using ir::value;

partial_sums::partial_sums(const ir::function& f, value reduction, const thread_layout& order,
                           vector_unit unit) {
  const bool of_rows = f[reduction].op == opcode::reduce_rows;
  const auto how = static_cast<ir::reduction>(f[reduction].immediate);
  const bool order_shows =
      ir::is_float(f[reduction].type) && (how == ir::reduction::add || how == ir::reduction::multiply);
  const shape whole = shape_in(f, reduction, 1);
  is_contiguous = of_rows || whole.columns == 1;
  period = order_shows ? (of_rows ? order.columns : order.rows).period() : is_contiguous ? unit.lanes : 1;
  period = std::min(period, of_rows ? whole.columns : whole.rows);
}

plan::plan(const ir::function& f, const shapes& found, const thread_layout& order, vector_unit unit)
    : f_{f}, found_{found}, loop_of_(f.size(), none), home_(f.size(), ir::no_value), in_place_(f.size()) {
  form_loops();
  find_homes();
  place_buffers(order, unit);
}

bool plan::works_on_whole_tiles(value v) const {
  const opcode op = f_[v].op;
  const bool is_one_element =
      op == opcode::tile_load || op == opcode::tile_store || op == opcode::tile_ids || op == opcode::tile_of;
  return ir::is_tile_operation(op) && !is_one_element;
}

void plan::form_loops() {
  bool is_open = false;
  for (const statement& each : found_.statements()) {
    const opcode op = f_[each.first].op;
    if (each.shape.is_scalar() || works_on_whole_tiles(each.first)) {
      // What only computes a scalar goes ahead of the open loop.
      is_open &= ir::only_gives_result(op) && !works_on_whole_tiles(each.first);
      continue;
    }
    if (!is_open || loops_.back().statements.back().shape != each.shape) loops_.emplace_back();
    is_open = true;
    loops_.back().statements.push_back(each);
    for (const value v : each.values()) loop_of_[v] = static_cast<std::uint32_t>(loops_.size() - 1);
  }
}

bool plan::is_written_between(value variable, value first, value last) const {
  for (value v = first + 1; v < last; ++v) {
    if (f_[v].op == opcode::write && f_.operand(v, 0) == variable) return true;
  }
  return false;
}

bool plan::may_sum_in_place(value product, value write) const {
  const value variable = f_.operand(write, 0);
  if (found_.of(product) != found_.of(variable) || found_.statement_of(write).first != write ||
      home_[f_.operand(product, 0)] == variable || home_[f_.operand(product, 1)] == variable)
    return false;
  const auto is_idle = [&](value v) { return ir::describe(f_[v].op).effect == ir::effect::none; };
  const auto needs_old_value = [&](value v) {
    return std::ranges::any_of(f_.operands(v), [&](value x) { return home_[x] == variable; });
  };
  const auto between = std::views::iota(product + 1, write);
  return std::ranges::all_of(between, is_idle) && std::ranges::none_of(between, needs_old_value) &&
         !is_written_between(variable, write, found_.last_use(product));
}

void plan::find_homes() {
  const origins pointers{f_};
  // Any loop can take the number itself.
  const auto repeats_a_number = [&](value x) {
    return f_[x].op == opcode::tile_of && found_.of(f_.operand(x, 0)).is_scalar() &&
           !is_in_loop(f_.operand(x, 0));
  };
  for (const value v : f_.values()) {
    if (works_on_whole_tiles(v)) {
      home_[v] = v;
      for (const value x : f_.operands(v).first(f_[v].op == opcode::tile_product ? 2 : 1)) home_[x] = x;
    }
    for (const value x : f_.operands(v)) {
      if (loop_of_[x] == none || loop_of_[x] == loop_of_[v]) continue;
      if (repeats_a_number(x) && !works_on_whole_tiles(v)) continue;
      home_[x] = x;
      const value root = pointers.of[x].root;
      if (pointers.of[x].space == memory_space::item && root != ir::no_value && is_in_loop(root))
        scratch_.try_emplace(root, found_.of(root), ir::type::u8);
    }
  }
  for (const value v : f_.values()) {
    const bool is_alone = found_.statement_of(v).first == v && !found_.of(v).is_scalar();
    if (!is_alone || (f_[v].op != opcode::read && f_[v].op != opcode::write)) continue;
    const value variable = f_.operand(v, 0);
    const value x = f_[v].op == opcode::read ? v : f_.operand(v, 1);
    in_place_[v] = home_[variable] == variable && home_[x] == x &&
                   (x == v ? !is_written_between(variable, v, found_.last_use(v))
                           : f_[x].op == opcode::tile_product && may_sum_in_place(x, v));
    if (in_place_[v]) home_[x] = variable;
  }
}

void plan::place_buffers(const thread_layout& order, vector_unit unit) {
  const auto start_of = [&](value v) {
    return is_in_loop(v) ? loops_[loop_of_[v]].statements.front().first : v;
  };
  const auto end_of = [&](value v) { return is_in_loop(v) ? loops_[loop_of_[v]].statements.back().last : v; };
  std::vector<value> last(f_.size());
  for (const value v : f_.values()) {
    if (home_[v] != ir::no_value) last[home_[v]] = std::max(last[home_[v]], end_of(found_.last_use(v)));
  }
  for (const value v : f_.values()) {
    if (f_[v].op != opcode::tile_product || f_[f_.operand(v, 1)].type != ir::type::bf16) continue;
    const shape right = shape_in(f_, v, 5);
    buffers_.try_emplace(f_.operand(v, 1), shape{right.rows / 2, right.columns}, ir::type::u32);
  }
  arena memory{64};
  for (const value v : f_.values()) {
    if (home_[v] == v) {
      buffer& own = buffers_.try_emplace(v, found_.of(v), f_[v].type).first->second;
      own.offset = memory.place(own.size_bytes(), start_of(v), last[v]);
    }
    if (f_[v].op == opcode::reduce_rows || f_[v].op == opcode::reduce_columns) {
      const int count = partial_sums{f_, v, order, unit}.count();
      const shape result = found_.of(v);
      // Halving goes from the first half to the second and back.
      buffer& partials =
          scratch_.try_emplace(v, shape{1, 2 * count * static_cast<int>(result.size())}, f_[v].type)
              .first->second;
      partials.offset = memory.place(partials.size_bytes(), v, v);
    } else if (const auto arrays = scratch_.find(v); arrays != scratch_.end()) {
      const std::int64_t bytes = ir::round_up<std::int64_t>(f_.integer(f_.operand(v, 0)).value_or(1), 64);
      arrays->second.pitch = static_cast<int>(std::min<std::int64_t>(bytes, INT32_MAX));
      arrays->second.offset = memory.place(found_.of(v).size() * arrays->second.pitch, 0, f_.size());
    }
  }
  memory_bytes_ = memory.size_bytes();
}

const fused_loop* plan::loop_ending_at(value v) const {
  return is_in_loop(v) && loops_[loop_of_[v]].statements.back().last == v ? &loops_[loop_of_[v]] : nullptr;
}

const buffer* plan::buffer_of(value v) const {
  return home_[v] == ir::no_value ? nullptr : &buffers_.at(home_[v]);
}

const buffer* plan::scratch_of(value v) const {
  const auto found = scratch_.find(v);
  return found == scratch_.end() ? nullptr : &found->second;
}

}  // namespace kerjit::jit::tiles::cpu
