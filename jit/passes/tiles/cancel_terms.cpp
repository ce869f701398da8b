#include <functional>
#include <map>
#include <optional>

#include "dsl/ir/builder.hpp"
#include "jit/passes/tiles/passes.hpp"

namespace kerjit::jit::tiles {
namespace {

using ir::opcode;
using ir::value;

/// Modulo 2^32. The latest term is taken apart first, so each is met once.
std::optional<std::int32_t> constant_in(const ir::function& f, value whole) {
  constexpr std::size_t most_terms = 64;
  std::map<value, std::uint32_t, std::greater<>> factors{{whole, 1}};
  std::uint32_t sum = 0;
  for (const auto& [v, factor] : factors) {
    const opcode op = f[v].op;
    if (const auto known = f.integer(v); known || factor == 0) {
      sum += factor * known.value_or(0);
      continue;
    }
    if (!ir::is_integer(f[v].type) || ir::size_of(f[v].type) < 4 || factors.size() > most_terms)
      return std::nullopt;
    const std::int64_t right = f[v].operand_count == 2 ? f.integer(f.operand(v, 1)).value_or(0) : 0;
    if (op == opcode::add || op == opcode::subtract) {
      factors[f.operand(v, 0)] += factor;
      factors[f.operand(v, 1)] += op == opcode::add ? factor : -factor;
    } else if (op == opcode::cast && ir::is_integer(f[f.operand(v, 0)].type)) {
      factors[f.operand(v, 0)] += factor;
    } else if (right != 0 &&
               (op == opcode::multiply || (op == opcode::shift_left && right > 0 && right < 32))) {
      factors[f.operand(v, 0)] += op == opcode::multiply ? factor * right : factor << right;
    } else {
      return std::nullopt;
    }
  }
  return static_cast<std::int32_t>(sum);
}

}  // namespace

ir::function cancel_terms(const ir::function& f) {
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const auto known =
        f[v].op == opcode::subtract && f[v].type == ir::type::i32 ? constant_in(f, v) : std::nullopt;
    return known ? out.number(f[v].type, *known) : out.copy(v);
  });
}

}  // namespace kerjit::jit::tiles
