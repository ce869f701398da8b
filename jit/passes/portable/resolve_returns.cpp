#include <algorithm>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/uniformity.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function resolve_returns(const ir::function& f) {
  const ir::region_map regions{f};
  const uniformity spreads{f};

  // From where on a `return_` may have taken only part of a sub-group, or of a work-group.
  value splits_sub_group = ir::no_value;
  value splits_group = ir::no_value;
  value last_return = 0;
  for (const value v : f.values()) {
    if (f[v].op != opcode::return_) continue;
    last_return = v;
    const value from = std::min(regions.outermost_loop[v], v);
    if (spreads.of_path(v).lane) splits_sub_group = std::min(splits_sub_group, from);
    if (spreads.of_path(v).varies_in_group()) splits_group = std::min(splits_group, from);
  }

  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (f[v].op != opcode::may_have_returned) return out.copy(v);
    const bool asks_sub_group = f[v].immediate == static_cast<std::uint64_t>(memory_scope::sub_group);
    // Items that skip a branch, or leave a loop sooner, may be on their way to a later return.
    const bool may_be_skipped =
        asks_sub_group ? spreads.of_path(v).lane : spreads.of_path(v).varies_in_group();
    const bool may_lack_items =
        v > (asks_sub_group ? splits_sub_group : splits_group) || (may_be_skipped && v < last_return);
    return out.number(ir::type::boolean, may_lack_items ? 1 : 0);
  });
}

}  // namespace kerjit::jit::passes
