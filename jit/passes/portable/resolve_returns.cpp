#include <algorithm>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/dependence.hpp"
#include "jit/analysis/divergence.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function resolve_returns(const ir::function& f) {
  const ir::region_map regions{f};
  const std::vector<dependence> dependences = find_dependences(f);
  const std::vector<std::uint32_t> uses = ir::count_uses(f);

  // What decides whether each region is reached, and from where on a `return_` in it may have been passed.
  std::vector<dependence> decided_by(f.size());
  value splits_sub_group = ir::no_value;
  value splits_group = ir::no_value;
  value last_return = 0;
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (const value parent = regions.parent[v]; parent != ir::no_value) decided_by[v] |= decided_by[parent];
    if (op == opcode::if_) decided_by[v] |= dependences[f.operand(v, 0)];
    if (op == opcode::if_ && regions.else_of[v] != ir::no_value)
      decided_by[regions.else_of[v]] = decided_by[v];
    if ((op == opcode::loop || op == opcode::block) && uses[v] != 0) decided_by[v].lane = true;
    if (op != opcode::return_) continue;
    last_return = v;
    const value from = std::min(regions.outermost_loop[v], v);
    if (decided_by[v].lane) splits_sub_group = std::min(splits_sub_group, from);
    if (decided_by[v].varies_in_group()) splits_group = std::min(splits_group, from);
  }

  const divergence spreads{f};
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (f[v].op != opcode::may_have_returned) return out.copy(v);
    const bool asks_sub_group = f[v].immediate == static_cast<std::uint64_t>(memory_scope::sub_group);
    // Items that skip a branch, or leave a loop sooner, may be on their way to a later return.
    const bool may_be_skipped = spreads.of_path(v) >= (asks_sub_group ? spread::lanes : spread::sub_groups);
    const bool may_lack_items =
        v > (asks_sub_group ? splits_sub_group : splits_group) || (may_be_skipped && v < last_return);
    return out.number(ir::type::boolean, may_lack_items ? 1 : 0);
  });
}

}  // namespace kerjit::jit::passes
