#include "jit/analysis/intervals.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "dsl/ir/evaluate.hpp"
#include "dsl/ir/limits.hpp"

namespace kerjit::jit {
namespace {

using ir::opcode;
using ir::value;
using wide = __int128_t;

constexpr wide power_of_two(wide exponent) { return wide{1} << static_cast<int>(exponent); }
constexpr interval everything{-power_of_two(64), power_of_two(64)};

interval truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

interval product(const interval& a, const interval& b) {
  constexpr interval safe{-power_of_two(63), power_of_two(63)};
  if (!a.within(safe) || !b.within(safe)) return everything;
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

/// The mathematical result, which may not fit the type.
std::optional<interval> of_any(opcode op, const interval& a, const interval& b) {
  const bool apart = a.high < b.low || b.high < a.low;
  const bool same = a.is_single() && b.is_single() && !apart;
  if (op == opcode::add) return interval{a.low + b.low, a.high + b.high};
  if (op == opcode::subtract) return interval{a.low - b.high, a.high - b.low};
  if (op == opcode::multiply) return product(a, b);
  if (op == opcode::min) return interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  if (op == opcode::max) return interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  if (op == opcode::less) return truth(a.high < b.low, a.low >= b.high);
  if (op == opcode::less_equal) return truth(a.high <= b.low, a.low > b.high);
  if (op == opcode::equal) return truth(same, apart);
  if (op == opcode::not_equal) return truth(apart, same);
  if (op == opcode::bit_and && b.low >= 0) return interval{0, a.low >= 0 ? std::min(a.high, b.high) : b.high};
  return std::nullopt;
}

std::optional<interval> of_non_negative(opcode op, const interval& a, const interval& b, ir::type t) {
  const bool valid_shift = b.high < wide{8} * ir::size_of(t);
  if (op == opcode::divide)
    return interval{b.low == 0 ? 0 : a.low / b.high, a.high / std::max<wide>(b.low, 1)};
  if (op == opcode::modulo) return interval{0, b.low == 0 ? a.high : std::min(a.high, b.high - 1)};
  if (op == opcode::shift_right)
    return valid_shift ? interval{a.low / power_of_two(b.high), a.high / power_of_two(b.low)}
                       : interval{0, a.high};
  if (op == opcode::shift_left && valid_shift) return product(a, {power_of_two(b.low), power_of_two(b.high)});
  if (op == opcode::bit_or || op == opcode::bit_xor) {
    wide ones = 0;
    while (ones < std::max(a.high, b.high)) ones = (2 * ones) + 1;
    return interval{0, ones};
  }
  return std::nullopt;
}

std::optional<interval> of_binary(const ir::function& f, value v, const interval& a, const interval& b) {
  const opcode op = f[v].op;
  const ir::type t = f[f.operand(v, 0)].type;
  if (ir::is_float(t)) return std::nullopt;
  if (a.is_single() && b.is_single()) {
    const std::array operands{ir::convert(static_cast<std::uint64_t>(a.low), ir::type::u64, t),
                              ir::convert(static_cast<std::uint64_t>(b.low), ir::type::u64, t)};
    const std::uint64_t bits = ir::convert(ir::evaluate(op, t, operands), f[v].type, ir::type::u64);
    const wide exact = ir::is_signed(f[v].type) ? wide{static_cast<std::int64_t>(bits)} : wide{bits};
    return interval{exact, exact};
  }
  std::optional<interval> result = of_any(op, a, b);
  if (!result && a.low >= 0 && b.low >= 0) result = of_non_negative(op, a, b, t);
  const interval whole = interval::of(t);
  if (result && ir::is_signed(t) && (op == opcode::add || op == opcode::subtract || op == opcode::multiply)) {
    const interval defined{std::max(result->low, whole.low), std::min(result->high, whole.high)};
    return defined.low < defined.high ? defined : *result;
  }
  return result;
}

std::optional<interval> of_argument(const ir::metadata& kernel, std::uint64_t offset, const interval& size) {
  if (offset < sizeof(ir::launch_values::global_size)) return size;
  const ir::parameter* p = ir::parameter_around(kernel, offset);
  if (p == nullptr) return std::nullopt;
  if (p->kind == ir::parameter_kind::local_span) return interval{0, small_limit};
  if (p->kind == ir::parameter_kind::span) return size;
  if (p->kind != ir::parameter_kind::mdspan || offset < p->offset + sizeof(ir::span_argument))
    return std::nullopt;
  return offset < ir::strides_offset(*p) ? size : interval{-size.high, size.high};
}

value without_casts(const ir::function& f, value v) {
  while (f[v].op == opcode::cast && ir::is_integer(f[v].type) && ir::size_of(f[v].type) >= 4)
    v = f.operand(v, 0);
  return v;
}

std::optional<interval> of_launch(const ir::function& f, value v, bool small) {
  const ir::instruction& in = f[v];
  const wide most = small ? small_limit : interval::of(ir::type::i64).high;
  const ir::declared_properties& declared = f.metadata.declared;
  const auto declared_size = [&] { return declared.work_group_size.at(in.immediate); };
  const std::uint32_t lanes = ir::sub_group_size(f.metadata);
  if (in.op == opcode::argument && in.type == ir::type::i64)
    return of_argument(f.metadata, in.immediate, {0, most});
  if (in.op == opcode::global_id || in.op == opcode::group_id) return interval{0, most - 1};
  if (small && (in.op == opcode::global_offset || is_offset_id(f, v))) return interval{0, most - 1};
  if (in.op == opcode::global_size || in.op == opcode::group_count) return interval{1, most};
  if (in.op == opcode::local_id)
    return interval{0, (declared_size() != 0 ? declared_size() : ir::limits::work_group_items) - 1};
  if (in.op == opcode::local_size || in.op == opcode::cluster_size)
    return interval{1, ir::limits::work_group_items};
  if (in.op == opcode::lane) return interval{0, lanes - 1};
  if (in.op == opcode::sub_group_id) return interval{0, (ir::limits::work_group_items - 1) / lanes};
  return std::nullopt;
}

}  // namespace

bool is_offset_id(const ir::function& f, value v) {
  if (f[v].op != opcode::add || !ir::is_integer(f[v].type)) return false;
  const ir::instruction& id = f[without_casts(f, f.operand(v, 0))];
  const ir::instruction& offset = f[without_casts(f, f.operand(v, 1))];
  return id.op == opcode::global_id && offset.op == opcode::global_offset && id.immediate == offset.immediate;
}

interval interval::of(ir::type t) {
  if (t == ir::type::boolean) return {0, 1};
  if (!ir::is_integer(t)) return everything;
  const wide count = power_of_two(wide{8} * ir::size_of(t));
  return ir::is_signed(t) ? interval{-count / 2, (count / 2) - 1} : interval{0, count - 1};
}

interval propagate(const ir::function& f, value v, std::span<const interval> bounds) {
  const ir::instruction& in = f[v];
  const interval whole = interval::of(in.type);
  if (!ir::is_integer(in.type) && in.type != ir::type::boolean) return whole;
  const auto operand = [&](std::size_t n) { return bounds[f.operand(v, n)]; };
  std::optional<interval> result;
  if (const auto known = f.integer(v)) {
    const wide exact = ir::is_signed(in.type) ? wide{*known} : wide{in.immediate};
    result = {exact, exact};
  } else if (in.op == opcode::cast) {
    result = operand(0);
  } else if (in.op == opcode::popcount || in.op == opcode::countl_zero) {
    result = {0, 64};
  } else if (in.op == opcode::select) {
    const interval either{std::min(operand(1).low, operand(2).low),
                          std::max(operand(1).high, operand(2).high)};
    result = operand(0).is_single() ? operand(operand(0).low == 1 ? 1 : 2) : either;
  } else if (ir::describe(in.op).scalar && in.operand_count == 2) {
    result = of_binary(f, v, operand(0), operand(1));
  }
  return result && result->within(whole) ? *result : whole;
}

std::vector<interval> find_intervals(const ir::function& f, bool small) {
  std::vector<interval> bounds;
  bounds.reserve(f.size());
  for (const value v : f.values()) {
    const std::optional<interval> given = of_launch(f, v, small);
    bounds.push_back(given ? *given : propagate(f, v, bounds));
  }
  return bounds;
}

}  // namespace kerjit::jit
