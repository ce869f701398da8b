#include "jit/cpu/spell.hpp"

#include <ranges>
#include <utility>

#include "jit/analysis/intervals.hpp"
#include "jit/cpu/lane_pattern.hpp"

namespace kerjit::jit::cpu {

using ir::opcode;
using ir::type;
using ir::value;

spell::spell(ir::rewriter& out, std::span<const row_step> steps, std::vector<bool> wanted, value start,
             value most_items)
    : out_{out},
      f_{*out.original},
      steps_{steps},
      first_(f_.size(), ir::no_value),
      last_{out.cast(type::u64, out.apply_number(opcode::subtract, most_items, 1))} {
  for (const value v : std::views::reverse(f_.values())) {
    wanted[v] = wanted[v] || steps[v].bounds_spell;
    for (const value operand : f_.operands(v)) wanted[operand] = wanted[operand] || wanted[v];
  }
  for (const value v : f_.values()) {
    if (!wanted[v]) continue;
    first_[v] = f_[v].op == opcode::local_id ? start : compute(v, first_);
    if (steps[v].bounds_spell) bound_by(v);
    if (f_[v].op == opcode::cast && size_of(f_[v].type) > size_of(f_[f_.operand(v, 0)].type))
      stop_before_wrapping(f_.operand(v, 0));
  }
}

std::vector<value> spell::rows_later(value rows) {
  std::vector<value> later = first_;
  for (const value v : f_.values()) {
    if (first_[v] == ir::no_value || f_[v].op == opcode::local_id) continue;
    const bool is_row = f_[v].op == opcode::group_id && f_[v].immediate == 1;
    later[v] = is_row ? out_.apply(opcode::add, first_[v], rows) : compute(v, later);
  }
  return later;
}

value spell::compute(value v, std::span<const value> known) {
  const ir::instruction& in = f_[v];
  const bool may_overflow = is_signed_linear(in);
  const type t = may_overflow ? ir::unsigned_of_size(size_of(in.type)) : in.type;
  std::vector<value> operands;
  for (const value x : f_.operands(v)) operands.push_back(may_overflow ? out_.cast(t, known[x]) : known[x]);
  return out_.cast(in.type, out_.emit(in.op, t, operands, in.immediate));
}

void spell::bound_by(value v) {
  const opcode op = f_[v].op;
  const value a = f_.operand(v, 0);
  const value b = f_.operand(v, 1);
  if (op == opcode::select) return require(step_of(b) != 0 ? first_[a] : out_.logical_not(first_[a]));
  stop_before_wrapping(a);
  stop_before_wrapping(b);
  if (op == opcode::divide || op == opcode::modulo) {
    const value zero = out_.number(f_[a].type, 0);
    require(out_.apply(opcode::less_equal, zero, first_[a]));
    require(out_.apply(opcode::less, zero, first_[b]));
    return stop_before_passing(out_.apply(opcode::modulo, first_[a], first_[b]), first_[b], step_of(a),
                               false);
  }
  if (op == opcode::min || op == opcode::max) {
    const auto [moving, limit] = step_of(a) != 0 ? std::pair{a, b} : std::pair{b, a};
    const auto [lower, upper] = op == opcode::min ? std::pair{moving, limit} : std::pair{limit, moving};
    require(out_.apply(opcode::less_equal, first_[lower], first_[upper]));
    return keep_order(lower, upper, true);
  }
  if (op != opcode::less_equal) keep_order(a, b, false);
  if (op != opcode::less) keep_order(a, b, true);
}

/// Ends the spell before `a < b`, or `a <= b`, changes.
void spell::keep_order(value a, value b, bool or_equal) {
  const std::int64_t gain = step_of(a) - step_of(b);
  if (gain > 0) stop_before_passing(first_[a], first_[b], gain, or_equal);
  if (gain < 0) stop_before_passing(first_[b], first_[a], -gain, !or_equal);
}

void spell::stop_before_wrapping(value v) {
  const type t = f_[v].type;
  const auto limit = [&](__int128_t n) { return out_.number(t, static_cast<std::int64_t>(n)); };
  if (step_of(v) > 0) stop_before_passing(first_[v], limit(interval::of(t).high), step_of(v), true);
  if (step_of(v) < 0) stop_before_passing(limit(interval::of(t).low), first_[v], -step_of(v), true);
}

/// `lower` gains `step` on `upper` with each item. Once past it, it stays so.
void spell::stop_before_passing(value lower, value upper, std::int64_t step, bool or_equal) {
  const type bits = ir::unsigned_of_size(size_of(out_.type_of(lower)));
  const value gap = out_.cast(type::u64, out_.apply_as(bits, opcode::subtract, upper, lower));
  const value items =
      out_.apply_number(opcode::divide, out_.apply_number(opcode::subtract, gap, or_equal ? 0 : 1), step);
  const value is_behind = out_.apply(or_equal ? opcode::less_equal : opcode::less, lower, upper);
  last_ = out_.emit(opcode::select, type::u64, {is_behind, out_.apply(opcode::min, last_, items), last_});
}

/// Without it, the spell is too short for any packet.
void spell::require(value condition) {
  last_ = out_.emit(opcode::select, type::u64, {condition, last_, out_.number(type::u64, 0)});
}

value spell::length() { return out_.apply_number(opcode::add, out_.cast(type::i32, last_), 1); }

}  // namespace kerjit::jit::cpu
