#include <bit>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/intervals.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

value narrowed(ir::rewriter& out, value v, const std::vector<interval>& bounds) {
  const ir::function& f = *out.original;
  opcode op = f[v].op;
  const interval& a = bounds[f.operand(v, 0)];
  const interval& b = bounds[f.operand(v, 1)];
  const interval word = interval::of(ir::type::i32);
  const bool fits = a.within(word) && b.within(word) && bounds[v].within(word);
  ir::type t = f[f.operand(v, 0)].type;
  if (fits && ir::size_of(t) == 8) t = ir::type::i32;

  value right = out.operand(v, 1);
  if ((op == opcode::divide || op == opcode::modulo) && a.low >= 0 && b.low >= 0) {
    if (const auto divisor = static_cast<std::uint64_t>(b.low);
        b.is_single() && std::has_single_bit(divisor)) {
      right = out.number(
          t, op == opcode::divide ? std::countr_zero(divisor) : static_cast<std::int64_t>(divisor - 1));
      op = op == opcode::divide ? opcode::shift_right : opcode::bit_and;
    } else {
      t = ir::unsigned_of_size(ir::size_of(t));
    }
  }
  const value result = out.apply_as(t, op, out.operand(v, 0), right);
  // Through i32, so that later passes see a sign extension.
  return out.cast(f[v].type, t == ir::type::u32 && fits && out.type_of(result) == t
                                 ? out.cast(ir::type::i32, result)
                                 : result);
}

}  // namespace

ir::function narrow_integers(const ir::function& f, bool small) {
  const std::vector<interval> bounds = find_intervals(f, small);
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const ir::instruction& in = f[v];
    if (bounds[v].is_single() && ir::describe(in.op).effect == ir::effect::none)
      return out.number(in.type, static_cast<std::int64_t>(bounds[v].low));
    return ir::describe(in.op).has(ir::flag::any_width) && ir::is_integer(f[f.operand(v, 0)].type)
               ? narrowed(out, v, bounds)
               : out.copy(v);
  });
}

}  // namespace kerjit::jit::passes
