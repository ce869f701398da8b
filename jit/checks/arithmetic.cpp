#include "jit/checks/arithmetic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace kerjit::jit::checks {

using ir::opcode;
using ir::value;
using enum ir::type;

namespace {

using spelling = std::pair<opcode, std::string_view>;
constexpr auto spellings = std::to_array<spelling>({{opcode::add, "\v + \v"},
                                                    {opcode::subtract, "\v - \v"},
                                                    {opcode::multiply, "\v * \v"},
                                                    {opcode::divide, "\v / \v"},
                                                    {opcode::modulo, "\v % \v"},
                                                    {opcode::negate, "-(\v)"},
                                                    {opcode::abs, "abs(\v)"}});

bool divides(opcode op) { return op == opcode::divide || op == opcode::modulo; }

}  // namespace

void arithmetic_checks::before(value v) {
  const ir::instruction& in = f_[v];
  const auto* const spelled = std::ranges::find(spellings, in.op, &spelling::first);
  if (spelled == spellings.end() || !ir::is_integer(in.type) || !out_.wants(arithmetic)) return;
  const std::vector<value> x = out_.operands(v);
  if (divides(in.op)) out_.fail_if(out_.apply_number(opcode::equal, x[1], 0), "division by zero");
  if (!ir::is_signed(in.type) || !may_overflow(v)) return;
  // Vectors have no 64-bit high product, and most factors are small.
  const bool is_costly = in.op == opcode::multiply && in.type == i64;
  if (is_costly) {
    const value used_bits = out_.cast(u64, out_.either(x[0], x[1]));
    out_.open_if(out_.apply(opcode::less, out_.number(u64, INT32_MAX), used_bits));
  }
  out_.fail_if(
      overflows(in.op, x.front(), x.back()),
      fmt::format("signed overflow: {} does not fit in {} bits", spelled->second, 8 * ir::size_of(in.type)),
      [&] { return std::vector{x}; });
  if (is_costly) out_.close();
}

/// The operands' bounds assume that nothing overflowed before, which has been checked.
bool arithmetic_checks::may_overflow(value v) const {
  const opcode op = f_[v].op;
  const interval whole = interval::of(f_[v].type);
  const interval& a = bounds_[f_.operands(v).front()];
  const interval& b = bounds_[f_.operands(v).back()];
  if (op == opcode::add) return !interval{a.low + b.low, a.high + b.high}.within(whole);
  if (op == opcode::subtract) return !interval{a.low - b.high, a.high - b.low}.within(whole);
  if (op == opcode::multiply) return std::max(-a.low, a.high) * std::max(-b.low, b.high) > whole.high;
  return a.low == whole.low && b.low < 0;
}

/// Computes in unsigned numbers, since a compiler may assume that signed ones do not overflow.
value arithmetic_checks::overflows(opcode op, value a, value b) {
  const ir::type t = out_.type_of(a);
  if (op != opcode::add && op != opcode::subtract && op != opcode::multiply) {
    const value is_least =
        out_.apply_number(opcode::equal, a, static_cast<std::int64_t>(interval::of(t).low));
    return divides(op) ? out_.both(is_least, out_.apply_number(opcode::equal, b, -1)) : is_least;
  }
  const ir::type bits = ir::unsigned_of_size(ir::size_of(t));
  const value wrapped = out_.cast(t, out_.apply_as(bits, op, a, b));
  const auto differing = [&](value x, value y) { return out_.apply(opcode::bit_xor, x, y); };
  if (op != opcode::multiply) {
    const value second = differing(b, op == opcode::add ? wrapped : a);
    const value signs = out_.both(differing(a, wrapped), second);
    return out_.apply_number(opcode::less, signs, 0);
  }
  const value sign = out_.apply_number(opcode::shift_right, wrapped, (8 * ir::size_of(t)) - 1);
  return out_.apply(opcode::not_equal, out_.apply(opcode::mul_hi, a, b), sign);
}

}  // namespace kerjit::jit::checks
