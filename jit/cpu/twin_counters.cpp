#include "jit/cpu/twin_counters.hpp"

#include <vector>

#include "dsl/ir/builder.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;

bool is_step(const ir::function& f, value write) {
  const value sum = f.operand(write, 1);
  if (!is_integer(f[sum].type) || (f[sum].op != opcode::add && f[sum].op != opcode::subtract)) return false;
  const value before = f.operand(sum, 0);
  const opcode step = f[f.operand(sum, 1)].op;
  return f[before].op == opcode::read && f.operand(before, 0) == f.operand(write, 0) &&
         (step == opcode::constant || step == opcode::argument);
}

/// By loop: the write that starts each variable which the loop writes once, by a step that all its lanes
/// take.
std::vector<std::vector<value>> find_counters(const ir::function& f, const ir::region_map& regions) {
  std::vector<std::vector<value>> writes(f.size());
  std::vector<value> last_read(f.size());
  for (const value v : f.values()) {
    if (f[v].op == opcode::write) writes[f.operand(v, 0)].push_back(v);
    if (f[v].op == opcode::read) last_read[f.operand(v, 0)] = v;
  }
  std::vector<std::vector<value>> starts(f.size());
  for (const value variable : f.values()) {
    const std::vector<value>& all = writes[variable];
    for (std::size_t n = 1; n < all.size(); ++n) {
      const value loop = regions.parent[all[n]];
      if (loop == no_value || f[loop].op != opcode::loop || !is_step(f, all[n])) continue;
      const value end = regions.end[loop];
      const bool is_only_write =
          regions.parent[all[n - 1]] == regions.parent[loop] && (n + 1 == all.size() || all[n + 1] > end);
      const bool steps_own_count = f.operand(f.operand(all[n], 1), 0) > loop;
      if (is_only_write && steps_own_count && last_read[variable] > end) starts[loop].push_back(all[n - 1]);
    }
  }
  return starts;
}

}  // namespace

ir::function twin_counters(const ir::function& f) {
  struct twin {
    value variable = no_value;
    value until = 0;
  };
  const ir::region_map regions{f};
  const std::vector<std::vector<value>> starts = find_counters(f, regions);
  std::vector<twin> twins(f.size());
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    for (const value start : starts[v])
      twins[f.operand(start, 0)] = {out.variable(out.operand(start, 1)), regions.end[v]};
    if ((f[v].op != opcode::read && f[v].op != opcode::write) || v >= twins[f.operand(v, 0)].until)
      return out.copy(v);
    const value own = twins[f.operand(v, 0)].variable;
    if (f[v].op == opcode::read) return out.read(own);
    const value sum = f.operand(v, 1);
    out.write(own, out.became[sum]);
    out.write(out.operand(v, 0), out.apply(f[sum].op, out.read(out.operand(v, 0)), out.operand(sum, 1)));
    return no_value;
  });
}

}  // namespace kerjit::jit::cpu
