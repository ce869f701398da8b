#include <algorithm>
#include <optional>
#include <unordered_map>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

/// A value as `rest + constant`. Without a `rest`, it is the constant alone.
struct sum {
  value rest = ir::no_value;
  std::int64_t constant = 0;
};

/// An element of an mdspan, as far as its indices have been applied.
struct grid_address {
  value origin = ir::no_value;
  value index = ir::no_value;                         ///< In elements: the part that neighbours share.
  std::vector<std::pair<value, std::int64_t>> steps;  ///< Strides, and how many of each to go on from there.
};

bool is_modest(std::int64_t n) { return n > -small_margin && n < small_margin; }

class splitter {
 public:
  splitter(const ir::function& f, bool small, bool truncate)
      : f_{f},
        out_{f},
        bounds_{find_intervals(f, small)},
        truncate_{truncate},
        feeds_index_(f.size()),
        exact_(f.size()),
        low_(f.size()) {
    for (value v = f.size(); v-- > 0;) {
      if (f[v].op == opcode::address) feeds_index_[f.operand(v, 1)] = true;
      if (!feeds_index_[v] || !is_linear(v)) continue;
      for (const value operand : f.operands(v)) feeds_index_[operand] = true;
    }
  }

  ir::function run() && {
    const ir::region_map regions{f_};
    return out_.rewrite([&](value v) {
      // In a loop, the compiler does better by stepping a 64-bit address.
      if (f_[v].op == opcode::address && is_subscript_of_mdspan(v) &&
          regions.outermost_loop[v] == ir::no_value)
        return grid_element(v);
      if (f_[v].op == opcode::address)
        return address(v, truncate_ && regions.outermost_loop[v] == ir::no_value);
      exact_[v].rest = out_.copy(v);
      if (feeds_index_[v]) {
        exact_[v] = split(v, exact_, false);
        low_[v] = split(v, low_, true);
      }
      return out_.became[v];
    });
  }

 private:
  [[nodiscard]] bool is_linear(value v) const {
    const opcode op = f_[v].op;
    if (op == opcode::cast)
      return ir::is_integer(f_[f_.operand(v, 0)].type) && ir::size_of(f_[f_.operand(v, 0)].type) >= 4 &&
             ir::size_of(f_[v].type) >= 4;
    if (op == opcode::shift_left)
      return bounds_[f_.operand(v, 1)].is_single() && bounds_[f_.operand(v, 1)].within({0, 23});
    return op == opcode::add || op == opcode::subtract || op == opcode::multiply;
  }

  /// Whether the operation gives the mathematical result, so that a constant can be taken out of it.
  [[nodiscard]] bool never_wraps(value v) const {
    const interval whole = interval::of(f_[v].type);
    if (f_[v].op == opcode::cast) return bounds_[f_.operand(v, 0)].within(whole);
    const bool is_bounded = bounds_[v].high < whole.high && bounds_[v].low >= 0;
    return is_bounded || (ir::is_signed(f_[v].type) && f_[v].op != opcode::shift_left);
  }

  /// A rest differs from the value by a modest constant, so it fits 32 bits only with room to spare.
  [[nodiscard]] ir::type type_of_rest(value v) const {
    const bool has_room = bounds_[v].within({-small_limit, small_limit});
    const bool is_whole = std::ranges::all_of(
        f_.operands(v), [&](value x) { return exact_[x].constant == 0 || exact_[x].rest == ir::no_value; });
    return f_[v].type == ir::type::i32 && (has_room || is_whole) ? ir::type::i32 : ir::type::i64;
  }

  /// With `wrapping`, the low 32 bits of `v`, its rest a u32. Otherwise its value.
  sum split(value v, const std::vector<sum>& sums, bool wrapping) {
    const ir::type t = wrapping ? ir::type::u32 : type_of_rest(v);
    if (const auto constant = f_.integer(v); constant && is_modest(*constant))
      return {ir::no_value, *constant};
    std::optional<sum> result;
    if (is_linear(v) && (wrapping || never_wraps(v))) {
      result = f_[v].op == opcode::cast
                   ? sums[f_.operand(v, 0)]
                   : combine(f_[v].op, sums[f_.operand(v, 0)], sums[f_.operand(v, 1)], t);
    }
    if (result && is_modest(result->constant)) return *result;
    return {wrapping ? out_.cast(t, out_.became[v]) : out_.became[v], 0};
  }

  sum combine(opcode op, sum a, sum b, ir::type t) {
    const auto apply = [&](sum left, sum right) {
      const value second = whole(right, t);
      return out_.apply(op, whole(left, t), second);
    };
    if (op == opcode::shift_left)
      return combine(opcode::multiply, a, {ir::no_value, std::int64_t{1} << b.constant}, t);
    if (op != opcode::multiply) {
      const std::int64_t constant = op == opcode::add ? a.constant + b.constant : a.constant - b.constant;
      if (b.rest == ir::no_value || (a.rest == ir::no_value && op == opcode::add))
        return {b.rest == ir::no_value ? a.rest : b.rest, constant};
      return {apply({a.rest, 0}, {b.rest, 0}), constant};
    }
    if (a.rest == ir::no_value) std::swap(a, b);
    if (b.rest != ir::no_value) return {apply(a, b), 0};
    return {a.rest == ir::no_value ? a.rest : apply({a.rest, 0}, b), a.constant * b.constant};
  }

  value whole(const sum& s, ir::type t) {
    const value constant = out_.number(t, s.constant);
    return s.rest == ir::no_value ? constant : out_.apply(opcode::add, out_.cast(t, s.rest), constant);
  }

  /// An mdspan gives each index an address that only carries its bound, and then one that moves.
  [[nodiscard]] bool is_subscript_of_mdspan(value v) const {
    const value carrier = f_.operand(v, 0);
    if (f_[v].operand_count != 2 || f_[carrier].op != opcode::address || f_[carrier].immediate != 0)
      return false;
    const value before = f_.operand(carrier, 0);
    if (const auto earlier = grids_.find(before); earlier != grids_.end())
      return f_[before].immediate == f_[v].immediate;
    const ir::parameter* const p =
        f_[before].op == opcode::argument ? ir::parameter_at(f_.metadata, f_[before].immediate) : nullptr;
    return f_[before].op == opcode::assume_aligned || (p != nullptr && p->kind == ir::parameter_kind::mdspan);
  }

  value grid_element(value v) {
    constexpr ir::type i64 = ir::type::i64;
    const value carrier = f_.operand(v, 0);
    const value before = f_.operand(carrier, 0);
    grid_address at =
        grids_.contains(before) ? grids_[before] : grid_address{exact_[before].rest, ir::no_value, {}};
    std::int64_t bytes = exact_[before].constant;
    const value moved = f_.operand(v, 1);
    sum index = exact_[moved];
    if (f_[moved].op == opcode::multiply && f_[moved].type == i64 &&
        exact_[f_.operand(moved, 0)].rest != ir::no_value) {
      // The folder puts a constant index second.
      const bool is_constant = exact_[f_.operand(moved, 1)].rest == ir::no_value;
      const sum along = exact_[f_.operand(moved, is_constant ? 1 : 0)];
      const value stride = out_.operand(moved, is_constant ? 0 : 1);
      index = {is_constant ? ir::no_value : out_.apply(opcode::multiply, out_.cast(i64, along.rest), stride),
               0};
      if (along.constant != 0) at.steps.emplace_back(stride, along.constant);
    }
    if (index.rest != ir::no_value) {
      const value own = out_.cast(i64, index.rest);
      at.index = at.index == ir::no_value ? own : out_.apply(opcode::add, at.index, own);
    }
    bytes += index.constant * static_cast<std::int64_t>(f_[v].immediate);

    const auto advanced = [&](value pointer, value elements) {
      return out_.emit(opcode::address, ir::type::pointer, {pointer, elements}, f_[v].immediate);
    };
    value row = at.index == ir::no_value ? at.origin : advanced(at.origin, at.index);
    for (const auto& [stride, count] : at.steps)
      row = advanced(row, out_.apply_number(opcode::multiply, stride, count));
    exact_[v] = {row, bytes};
    grids_[v] = std::move(at);
    return out_.offset_bytes(row, bytes);
  }

  value address(value v, bool may_truncate) {
    const std::span<const value> operands = f_.operands(v);
    const bool truncates = may_truncate && operands.size() == 3 && bounds_[operands[2]].high <= small_limit;
    const sum index = (truncates ? low_ : exact_)[operands[1]];
    const auto stride = static_cast<std::int64_t>(f_[v].immediate);
    sum& result = exact_[v] = exact_[operands[0]];
    if (index.rest != ir::no_value) {
      const value steps =
          out_.cast(ir::type::i64, truncates ? out_.cast(ir::type::i32, index.rest) : index.rest);
      result.rest = out_.emit(opcode::address, ir::type::pointer, {result.rest, steps}, f_[v].immediate);
    }
    result.constant = static_cast<std::int64_t>(static_cast<std::uint64_t>(result.constant) +
                                                (static_cast<std::uint64_t>(index.constant) * stride));
    return out_.offset_bytes(result.rest, result.constant);
  }

  const ir::function& f_;
  ir::rewriter out_;
  std::vector<interval> bounds_;
  bool truncate_;
  std::vector<bool> feeds_index_;
  std::vector<sum> exact_;  ///< For a pointer, the constant counts bytes.
  std::vector<sum> low_;
  std::unordered_map<value, grid_address> grids_;
};

}  // namespace

ir::function split_addresses(const ir::function& f, bool small, bool truncate) {
  return splitter{f, small, truncate}.run();
}

}  // namespace kerjit::jit::passes
