#include "dsl/ir/builder.hpp"
#include "jit/analysis/weight.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

/// About what a branch costs.
constexpr std::uint32_t max_cost = 10;

std::uint32_t cost_of(const ir::instruction& in) {
  const opcode op = in.op;
  if (op == opcode::write || op == opcode::if_) return 1;
  if (op == opcode::variable || op == opcode::read || op == opcode::else_ || op == opcode::end ||
      op == opcode::cast)
    return 0;
  return ir::describe(op).effect == ir::effect::none ? weight_of(in) : max_cost + 1;
}

}  // namespace

ir::function flatten_branches(const ir::function& f) {
  const ir::region_map regions{f};
  std::vector<std::uint64_t> cost_before(f.size() + 1);
  for (const value v : f.values()) cost_before[v + 1] = cost_before[v] + cost_of(f[v]);

  struct flat_branch {
    value test;
    value taken;  ///< Whether the current arm is, counting the flattened branches around it.
  };
  std::vector<flat_branch> open;
  std::vector<bool> has_value(f.size());
  ir::rewriter out{f};
  const auto enter = [&](value test) {
    open.push_back({test, open.empty()
                              ? test
                              : out.emit(opcode::select, ir::type::boolean,
                                         {open.back().taken, test, out.number(ir::type::boolean, 0)})});
  };

  return out.rewrite([&](value v) {
    const opcode op = f[v].op;
    if (op == opcode::if_ && cost_before[regions.end[v]] - cost_before[v] <= max_cost) {
      enter(out.operand(v, 0));
    } else if (!open.empty() && (op == opcode::else_ || op == opcode::end)) {
      const value test = open.back().test;
      open.pop_back();
      if (op == opcode::else_) enter(out.logical_not(test));
    } else if (op == opcode::write && !open.empty() && has_value[f.operand(v, 0)]) {
      const value variable = out.operand(v, 0);
      out.write(variable, out.emit(opcode::select, out.type_of(variable),
                                   {open.back().taken, out.operand(v, 1), out.read(variable)}));
    } else {
      if (op == opcode::write) has_value[f.operand(v, 0)] = true;
      return out.copy(v);
    }
    return ir::no_value;
  });
}

}  // namespace kerjit::jit::passes
