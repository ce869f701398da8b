#include "jit/passes/simplify/folder.hpp"

#include <algorithm>
#include <utility>

#include "dsl/ir/evaluate.hpp"
#include "jit/analysis/intervals.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::type;
using ir::value;

namespace {

bool is_integral(type t) { return ir::is_integer(t) || t == type::boolean; }

std::span<const value> present(const std::array<value, 3>& operands) {
  return {operands.begin(), std::ranges::find(operands, ir::no_value)};
}

}  // namespace

void folder::open_scope() {
  scopes_.push_back(static_cast<scope>(is_open_.size()));
  is_open_.push_back(true);
}

void folder::close_scope() {
  is_open_[scopes_.back()] = false;
  scopes_.pop_back();
}

value folder::number(type t, std::int64_t n) {
  return make({.op = opcode::constant,
               .type = t,
               .immediate = ir::convert(static_cast<std::uint64_t>(n), type::i64, t)});
}

value folder::make(expression e) {
  if (ir::describe(e.op).has(ir::flag::commutes) && integer(e.operands[0]))
    std::swap(e.operands[0], e.operands[1]);
  const std::uint32_t n = seen_.number_of(e);
  if (n == shared_.size()) shared_.emplace_back();
  if (shared_[n].value != ir::no_value && is_open(shared_[n].made_in)) return shared_[n].value;
  const std::optional<value> simpler = fold(e);
  const value made = simpler ? *simpler : out_.emit(e.op, e.type, present(e.operands), e.immediate);
  shared_[n] = {made, current_scope()};
  return made;
}

std::optional<value> folder::fold(const expression& e) {
  const auto [a, b, c] = e.operands;
  if (a == ir::no_value) return std::nullopt;
  if (const auto constant = fold_constants(e)) return constant;
  if (e.op == opcode::cast) return fold_cast(e);
  if (e.op == opcode::bit_cast) return fold_bit_cast(e);
  if (e.op == opcode::select) return fold_select(e);
  if (e.op == opcode::address && c == ir::no_value && (e.immediate == 0 || integer(b) == 0)) return a;
  if (ir::describe(e.op).scalar && b != ir::no_value && is_integral(at(a).type)) return fold_integers(e);
  return std::nullopt;
}

std::optional<value> folder::fold_constants(const expression& e) {
  std::array<std::uint64_t, 3> bits{};
  std::size_t count = 0;
  for (const value v : present(e.operands)) {
    if (at(v).op != opcode::constant) return std::nullopt;
    bits.at(count++) = at(v).immediate;
  }
  const type from = at(e.operands[0]).type;
  const auto& scalar = ir::describe(e.op).scalar;
  if (e.op == opcode::cast) {
    bits[0] = ir::convert(bits[0], from, e.type);
  } else if (scalar && scalar->is_exact()) {
    bits[0] = ir::evaluate(e.op, from, bits);
  } else if (e.op != opcode::bit_cast) {
    return std::nullopt;
  }
  return make({.op = opcode::constant, .type = e.type, .immediate = bits[0]});
}

std::optional<value> folder::fold_cast(const expression& e) {
  const value a = e.operands[0];
  const type middle = at(a).type;
  if (middle == e.type) return a;
  if (at(a).op != opcode::cast) return std::nullopt;
  const value original = operand(a, 0);
  const type first = at(original).type;
  if (!is_integral(first) || !ir::is_integer(middle)) return std::nullopt;
  const bool keeps_value = interval::of(first).within(interval::of(middle));
  const bool keeps_low_bits = ir::is_integer(e.type) && ir::size_of(e.type) <= ir::size_of(middle);
  if (!keeps_value && !keeps_low_bits) return std::nullopt;
  return unary(opcode::cast, e.type, original);
}

std::optional<value> folder::fold_bit_cast(const expression& e) {
  const value a = e.operands[0];
  if (at(a).type == e.type) return a;
  if (is_integral(at(a).type) && is_integral(e.type)) return unary(opcode::cast, e.type, a);
  if (at(a).op == opcode::bit_cast) return unary(opcode::bit_cast, e.type, operand(a, 0));
  return std::nullopt;
}

std::optional<value> folder::fold_select(const expression& e) {
  const auto [test, yes, no] = e.operands;
  const auto select = [&](value c, value a, value b) { return make({opcode::select, e.type, {c, a, b}}); };
  if (const auto known = integer(test)) return *known != 0 ? yes : no;
  if (yes == no) return yes;
  if (e.type == type::boolean && integer(yes) && integer(no))
    return integer(yes) == 1 ? test : negation(test);
  if (at(test).op == opcode::bit_xor && integer(operand(test, 1)) == 1)
    return select(operand(test, 0), no, yes);
  for (const bool second : {false, true}) {
    const value arm = second ? no : yes;
    if (at(arm).op != opcode::select) continue;
    const value inner = operand(arm, 0);
    if (inner != test && inner != negation(test)) continue;
    const value taken = operand(arm, (inner == test) == second ? 2 : 1);
    return second ? select(test, yes, taken) : select(test, taken, no);
  }
  return std::nullopt;
}

std::optional<value> folder::fold_negation(value test) {
  const opcode op = at(test).op;
  if (op == opcode::bit_xor && integer(operand(test, 1)) == 1) return operand(test, 0);
  if (op == opcode::equal || op == opcode::not_equal) {
    return binary(op == opcode::equal ? opcode::not_equal : opcode::equal, type::boolean, operand(test, 0),
                  operand(test, 1));
  }
  if ((op == opcode::less || op == opcode::less_equal) && is_integral(at(operand(test, 0)).type)) {
    return binary(op == opcode::less ? opcode::less_equal : opcode::less, type::boolean, operand(test, 1),
                  operand(test, 0));
  }
  return std::nullopt;
}

std::optional<value> folder::fold_integers(const expression& e) {
  const auto [a, b, c] = e.operands;
  if (const auto constant = integer(b)) return fold_with_constant(e, *constant);
  if (e.op == opcode::subtract && integer(a) == 0) return unary(opcode::negate, e.type, b);
  if (a != b) return std::nullopt;
  if (e.op == opcode::bit_and || e.op == opcode::bit_or || e.op == opcode::min || e.op == opcode::max)
    return a;
  if (e.op == opcode::equal || e.op == opcode::less_equal) return number(e.type, 1);
  if (e.op == opcode::subtract || e.op == opcode::bit_xor || e.op == opcode::not_equal ||
      e.op == opcode::less)
    return number(e.type, 0);
  return std::nullopt;
}

std::optional<value> folder::fold_with_constant(const expression& e, std::int64_t constant) {
  const auto [a, b, c] = e.operands;
  const opcode op = e.op;
  const type t = at(a).type;
  const bool all_ones = at(b).immediate == ir::convert(~std::uint64_t{0}, type::i64, t);
  if (constant == 0 && (op == opcode::multiply || op == opcode::bit_and)) return b;
  if (constant == 0 && (op == opcode::add || op == opcode::subtract || op == opcode::bit_or ||
                        op == opcode::bit_xor || op == opcode::shift_left || op == opcode::shift_right))
    return a;
  if (constant == 1 && (op == opcode::multiply || op == opcode::divide)) return a;
  if (all_ones && (op == opcode::bit_and || op == opcode::bit_or)) return op == opcode::bit_and ? a : b;
  if (all_ones && (op == opcode::multiply || (op == opcode::divide && ir::is_signed(t))))
    return unary(opcode::negate, t, a);
  if (t == type::boolean && op == opcode::bit_xor) return fold_negation(a);
  if (constant == 0 && (op == opcode::equal || op == opcode::not_equal) && at(a).op == opcode::cast &&
      at(operand(a, 0)).type == type::boolean) {
    return op == opcode::equal ? negation(operand(a, 0)) : operand(a, 0);
  }
  const auto is_modest = [](std::optional<std::int64_t> n) {
    return n && *n > -small_margin && *n < small_margin;
  };
  if (op == opcode::subtract && is_modest(constant)) return binary(opcode::add, t, a, number(t, -constant));
  if (op == opcode::add && at(a).op == opcode::add && is_modest(constant)) {
    if (const auto inner = integer(operand(a, 1)); is_modest(inner))
      return binary(op, t, operand(a, 0), number(t, *inner + constant));
  }
  return std::nullopt;
}

}  // namespace kerjit::jit::passes
