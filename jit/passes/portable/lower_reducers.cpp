#include <algorithm>
#include <array>
#include <cstddef>
#include <map>

#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

/// Whether items may have to meet, at a barrier or an exchange, after one of them has returned. Such an item
/// must really end, so it cannot stay to combine its values with theirs.
bool meets_after_returning(const ir::function& f) {
  // Within one outermost region, either may come first.
  bool has_returned = false;
  bool meets = false;
  int depth = 0;
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    has_returned |= op == opcode::return_;
    meets |=
        op == opcode::barrier || op == opcode::inline_ptx || ir::describe(op).effect == ir::effect::converge;
    if (has_returned && meets) return true;
    depth += ir::opens_region(op) ? 1 : op == opcode::end ? -1 : 0;
    if (depth == 0) meets = false;
  }
  return false;
}

/// A stored kernel may hold anything.
std::size_t constant_below(const ir::function& f, value v, std::size_t n, std::size_t limit) {
  const auto number = static_cast<std::size_t>(f.integer(f.operand(v, n)).value_or(-1));
  if (number >= limit) refuse(f, errc::internal, "it has a malformed reducer");
  return number;
}

std::size_t reducer_number(const ir::function& f, value v) {
  return constant_below(f, v, 0, f.metadata.parameters.size());
}

class reducer_lowering : ir::rewriter {
 public:
  explicit reducer_lowering(const ir::function& f) : rewriter{f}, f_{f} {}

  /// Each `combine` updates a variable of the thread. With `by_sub_groups`, all threads stay to the end,
  /// where a sub-group stores one value. Otherwise each adds to its own partial result as it ends.
  ir::function run(bool by_sub_groups) && {
    declare_sums();
    const bool has_block = by_sub_groups && ir::contains(f_, opcode::return_);
    const value body = has_block ? emit(opcode::block) : ir::no_value;
    for (const value v : f_.values()) {
      location = f_[v].location;
      if (f_[v].op == opcode::combine) {
        const value sum = sums_.at(reducer_of(v).offset).variable;
        write(sum, apply(operator_of(v), read(sum), operand(v, 3)));
      } else if (f_[v].op == opcode::partial_index) {
        became[v] = index_for(reducer_of(v));
      } else if (f_[v].op == opcode::return_ && by_sub_groups) {
        leave(body);
      } else {
        if (f_[v].op == opcode::return_) add_own_sums();
        became[v] = copy(v);
      }
    }
    if (has_block) close();
    by_sub_groups ? store_sub_group_sums() : add_own_sums();
    return std::move(result);
  }

 private:
  struct running_sum {
    value first_combine;
    value variable;
  };

  [[nodiscard]] const ir::parameter& reducer_of(value v) const {
    return f_.metadata.parameters[reducer_number(f_, v)];
  }

  [[nodiscard]] opcode operator_of(value v) const {
    using enum opcode;
    constexpr std::array by_reduction{add, multiply, min, max, minimum, maximum, bit_and, bit_or, bit_xor};
    return by_reduction.at(constant_below(f_, v, 1, by_reduction.size()));
  }

  void declare_sums() {
    for (const value v : f_.values()) {
      if (f_[v].op != opcode::combine || sums_.contains(reducer_of(v).offset)) continue;
      const ir::instruction& identity = f_[f_.operand(v, 2)];
      sums_[reducer_of(v).offset] = {v,
                                     variable(emit(opcode::constant, identity.type, {}, identity.immediate))};
    }
  }

  /// With the first axis fastest.
  value linear(opcode id, opcode size, ir::type t) {
    value sum = number(t, 0);
    for (std::uint32_t axis = f_.metadata.rank; axis-- > 0;) {
      const value own = emit(id, t, {}, axis);
      sum = apply(opcode::add, apply(opcode::multiply, sum, emit(size, t, {}, axis)), own);
    }
    return sum;
  }

  value group_number() { return linear(opcode::group_id, opcode::group_count, ir::type::i64); }

  value group_items() {
    value items = number(ir::type::i32, 1);
    for (std::uint32_t axis = 0; axis < f_.metadata.rank; ++axis)
      items = apply(opcode::multiply, items, emit(opcode::local_size, ir::type::i32, {}, axis));
    return items;
  }

  /// The place of the `nth` of each group's `count` partial results.
  value index_in(value group, value count, value nth) {
    const value offset = cast(ir::type::i64, nth);
    return apply(opcode::add, apply(opcode::multiply, group, cast(ir::type::i64, count)), offset);
  }

  value index_for(const ir::parameter& reducer) {
    const value bits = argument(ir::type::i64, reducer.offset + offsetof(ir::reducer_argument, run_bits));
    const value run = apply(opcode::shift_right, group_number(), bits);
    const value items = group_items();
    return index_in(run, items, linear(opcode::local_id, opcode::local_size, ir::type::i32));
  }

  value partial_at(const ir::parameter& reducer, value index) {
    return emit(opcode::address, ir::type::pointer, {argument(ir::type::pointer, reducer.offset), index},
                reducer.element_bytes);
  }

  static std::uint64_t access_to(const ir::parameter& reducer) {
    return ir::encode(ir::access{.alignment = static_cast<std::uint16_t>(reducer.element_alignment)});
  }

  void add_own_sums() {
    for (const auto& [offset, each] : sums_) {
      const ir::parameter& reducer = reducer_of(each.first_combine);
      const value place = partial_at(reducer, index_for(reducer));
      const value own = read(each.variable);
      const value earlier = emit(opcode::load, type_of(own), {place}, access_to(reducer));
      emit(opcode::store, ir::type::none, {place, apply(operator_of(each.first_combine), earlier, own)},
           access_to(reducer));
    }
  }

  /// Leaves the sums in lane 0. `lanes` is how many the sub-group has, or `no_value` if it is whole.
  void sum_lanes(value lane, value lanes) {
    for (std::uint32_t distance = ir::sub_group_size(f_.metadata) / 2; distance > 0; distance /= 2) {
      const value source = apply_number(opcode::bit_xor, lane, distance);
      for (const auto& [offset, each] : sums_) {
        const value own = read(each.variable);
        const value both =
            apply(operator_of(each.first_combine), own, emit(opcode::shuffle, type_of(own), {own, source}));
        write(each.variable, lanes == ir::no_value ? both
                                                   : emit(opcode::select, type_of(own),
                                                          {apply(opcode::less, source, lanes), both, own}));
      }
    }
  }

  void store_sub_group_sums() {
    const std::uint32_t width = ir::sub_group_size(f_.metadata);
    const value lane = emit(opcode::lane, ir::type::i32);
    const value sub_group = emit(opcode::sub_group_id, ir::type::i32);
    const value items = group_items();
    open_if(apply_number(opcode::equal, apply_number(opcode::bit_and, items, width - 1), 0));
    sum_lanes(lane, ir::no_value);
    emit(opcode::else_);
    sum_lanes(lane, apply(opcode::subtract, items, apply_number(opcode::multiply, sub_group, width)));
    close();
    open_if(apply_number(opcode::equal, lane, 0));
    const value count = apply_number(opcode::divide, apply_number(opcode::add, items, width - 1), width);
    const value index = index_in(group_number(), count, sub_group);
    for (const auto& [offset, each] : sums_) {
      const ir::parameter& reducer = reducer_of(each.first_combine);
      const value place = partial_at(reducer, index);
      emit(opcode::store, ir::type::none, {place, read(each.variable)}, access_to(reducer));
    }
    close();
  }

  const ir::function& f_;
  std::map<std::uint32_t, running_sum> sums_;  ///< By the offset of their parameter.
};

}  // namespace

ir::function lower_reducers(const ir::function& f, bool item_threads) {
  return reducer_lowering{f}.run(item_threads && ir::contains(f, opcode::combine) &&
                                 !meets_after_returning(f));
}

bool uses_reducers(const ir::function& f) {
  return ir::contains(f, opcode::combine) || ir::contains(f, opcode::partial_index);
}

void note_partial_results(ir::function& f) {
  for (const value v : f.values()) {
    if (f[v].op != opcode::combine) continue;
    ir::parameter& reducer = f.metadata.parameters[reducer_number(f, v)];
    reducer.read = reducer.written = true;
  }
}

}  // namespace kerjit::jit::passes
