#include <algorithm>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function delay_stores(const ir::function& f, bool disjoint) {
  // Each delayed store holds a register or two.
  constexpr std::size_t max_delayed = 32;
  const origins pointers{f};
  ir::rewriter out{f};
  std::vector<value> delayed;
  const auto flush = [&] {
    for (const value store : delayed) out.copy(store);
    delayed.clear();
  };
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::store && pointers.of[f.operand(v, 0)].space == memory_space::global) {
      if (delayed.size() == max_delayed) flush();
      delayed.push_back(v);
      continue;
    }
    const auto conflicts = [&](value store) {
      return pointers.may_alias(f.operand(store, 0), f.operand(v, 0), disjoint);
    };
    const ir::effect effect = ir::describe(op).effect;
    const bool is_plain_access = op == opcode::store || (ir::reads_memory(op) && effect == ir::effect::read);
    if (is_plain_access ? std::ranges::any_of(delayed, conflicts)
                        : effect == ir::effect::write || effect == ir::effect::control)
      flush();
    out.copy(v);
  }
  flush();
  return std::move(out.result);
}

}  // namespace kerjit::jit::passes
