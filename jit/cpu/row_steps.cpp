#include "jit/cpu/row_steps.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "jit/analysis/uniformity.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::value;

/// Keeps the arithmetic on steps far from overflow.
constexpr std::int64_t largest_step = 1 << 20;

bool is_modest(std::int64_t n) { return n >= -largest_step && n <= largest_step; }
bool can_step(ir::type t) { return t == ir::type::pointer || (is_integer(t) && size_of(t) >= 4); }

std::vector<bool> find_subscripts(const ir::function& f) {
  std::vector<bool> feeds_address(f.size());
  for (const value v : std::views::reverse(f.values())) {
    const bool is_pure = ir::describe(f[v].op).effect == ir::effect::none;
    if (f[v].op != opcode::address && !(feeds_address[v] && is_pure)) continue;
    for (const value operand : f.operands(v)) feeds_address[operand] = true;
  }
  return feeds_address;
}

using operand_steps = std::array<std::int64_t, 3>;

/// Holds for the whole row, modulo the type's range.
std::optional<std::int64_t> linear_step(const ir::function& f, value v, const operand_steps& of) {
  const opcode op = f[v].op;
  if (!can_step(f[v].type)) return std::nullopt;
  if (op == opcode::cast || op == opcode::assume_aligned) return of[0];
  if (op == opcode::negate) return -of[0];
  if (op == opcode::add) return of[0] + of[1];
  if (op == opcode::subtract) return of[0] - of[1];
  if (op == opcode::select && of[1] == of[2]) return of[1];
  if (op == opcode::address && f[v].immediate <= largest_step)
    return of[0] + (of[1] * static_cast<std::int64_t>(f[v].immediate));
  if (op != opcode::multiply && op != opcode::shift_left) return std::nullopt;
  const std::optional<std::int64_t> n = f.integer(f.operand(v, 1));
  if (!n || !is_modest(*n)) return std::nullopt;
  if (op == opcode::multiply) return of[0] * *n;
  return *n >= 0 && *n <= 20 ? std::optional{of[0] * (std::int64_t{1} << *n)} : std::nullopt;
}

/// A clamp follows its moving side, and a remainder its dividend.
std::optional<std::int64_t> step_in_spell(const ir::function& f, value v, const operand_steps& of,
                                          std::int64_t shortest_spell) {
  const opcode op = f[v].op;
  const auto moving = [](std::int64_t a, std::int64_t b) {
    return a == 0 || b == 0 ? std::optional{a + b} : std::nullopt;
  };
  if (op == opcode::min || op == opcode::max) return moving(of[0], of[1]);
  if (op == opcode::select) return moving(of[1], of[2]);
  if ((op != opcode::divide && op != opcode::modulo) || of[0] <= 0 || of[1] != 0) return std::nullopt;
  if (f.integer(f.operand(v, 1)).value_or(INT64_MAX) < shortest_spell * of[0]) return std::nullopt;
  return op == opcode::modulo ? of[0] : 0;
}

}  // namespace

std::vector<row_step> find_row_steps(const ir::function& f, std::int64_t shortest_spell) {
  const std::vector<bool> feeds_address = find_subscripts(f);
  std::vector<row_step> found(f.size());
  for (const value v : f.values()) {
    const ir::operation& row = ir::describe(f[v].op);
    const std::span<const value> operands = f.operands(v);
    operand_steps of{};
    const auto has_step = [&](value x) { return found[x].step.has_value(); };
    if (row.op == opcode::local_id && f[v].immediate == 0) found[v].step = 1;
    if (row.effect != ir::effect::none || own_spread(row.op).varies_in_group() ||
        operands.size() > of.size() || !std::ranges::all_of(operands, has_step))
      continue;
    std::ranges::transform(operands, of.begin(), [&](value x) { return found[x].step.value_or(0); });

    if (of == operand_steps{}) {
      found[v].step = 0;
    } else if (row.scalar && row.scalar->rule == ir::scalar_rule::compare) {
      found[v] = {0, true};
    } else if (const auto step = linear_step(f, v, of)) {
      if (is_modest(*step)) found[v].step = step;
    } else if (feeds_address[v]) {
      found[v].step = step_in_spell(f, v, of, shortest_spell);
      found[v].bounds_spell = found[v].step.has_value();
    }
  }
  return found;
}

}  // namespace kerjit::jit::cpu
