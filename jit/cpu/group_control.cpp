#include "jit/cpu/group_control.hpp"

#include <algorithm>

#include "jit/analysis/uniformity.hpp"

namespace kerjit::jit::cpu {
namespace {

using ir::no_value;
using ir::opcode;
using ir::value;

/// Even a load from one address may differ between items, as each packet reads it in its own turn.
bool runs_for_each_item(opcode op) {
  const ir::effect effect = ir::describe(op).effect;
  return effect != ir::effect::none && effect != ir::effect::control && effect != ir::effect::assign &&
         op != opcode::read && !ir::is_variable(op);
}

bool has_exiting_arm(const ir::function& f, const ir::region_map& regions, value v) {
  return f[v].op == opcode::if_ &&
         (ir::is_exit(f[regions.end[v] - 1].op) || ir::is_exit(f[regions.end_of_arm(v) - 1].op));
}

}  // namespace

group_control::group_control(const ir::function& f)
    : regions{f},
      holds_barrier(f.size()),
      includes(f.size()),
      parted(f.size()),
      varies(f.size()),
      parted_around(f.size(), no_value) {
  const bool has_barrier = std::ranges::any_of(f.instructions, ir::is_group_barrier);
  for (const value v : f.values()) {
    if (!ir::is_group_barrier(f[v])) continue;
    for (value r = regions.parent[v]; r != no_value && !holds_barrier[r]; r = regions.parent[r])
      holds_barrier[r] = true;
  }

  // At first every branch through which the group may leave is included. The other regions run for each item.
  std::vector<bool> differing(f.size());
  for (const value v : f.values()) {
    const bool opens = ir::opens_region(f[v].op);
    if (opens) include(v, has_barrier && has_exiting_arm(f, regions, v), false);
    differing[v] = opens ? !includes[v] : runs_for_each_item(f[v].op);
  }

  const uniformity spreads{f, differing};
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (const value around = regions.parent[v]; around != no_value)
      parted_around[v] = parted[around] ? around : parted_around[around];
    const bool differs = spreads.of_value(v).varies_in_group();
    if (ir::opens_region(op)) {
      include(v, includes[v] && !differs, differs);
    } else if (op == opcode::leave) {
      varies[v] = parted[f.operand(v, 0)];
    } else if (op == opcode::return_) {
      varies[v] = !has_barrier || spreads.of_path(v).varies_in_group();
    } else {
      varies[v] = differs || (ir::is_variable(op) && !reaches(v));
    }
  }
}

void group_control::include(value region, bool group_may_leave, bool items_part) {
  const value last_arm = regions.else_of[region] != no_value ? regions.else_of[region] : region;
  const bool needs_group = holds_barrier[region] || holds_barrier[last_arm];
  includes[region] = includes[last_arm] = needs_group || (group_may_leave && reaches(region));
  parted[region] = parted[last_arm] = needs_group && items_part;
}

}  // namespace kerjit::jit::cpu
