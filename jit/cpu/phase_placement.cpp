#include "jit/cpu/phase_placement.hpp"

#include <algorithm>

namespace kerjit::jit::cpu {
namespace {

using ir::opcode;
using ir::value;

/// In instructions. It also bounds the depth of the recursion that repeats them.
constexpr std::uint32_t cheap_cost = 24;

/// Index arithmetic is mostly done on scalars; arithmetic on floats is not worth repeating.
bool is_repeatable(const ir::instruction& in) {
  return ir::describe(in.op).effect == ir::effect::none && !is_float(in.type);
}

place find_place(const ir::function& f, const group_control& control, value v) {
  const opcode op = f[v].op;
  if (ir::is_group_barrier(f[v]) || control.includes[v]) return place::between;
  if (op == opcode::read || op == opcode::write) {
    return control.varies[f.operand(v, 0)] ? place::phase : place::group;
  }
  if (!control.reaches(v) || control.varies[v]) return place::phase;
  if (ir::is_exit(op)) return place::between;
  return ir::describe(op).effect == ir::effect::control ? place::phase : place::group;
}

}  // namespace

phase_placement::phase_placement(const ir::function& f, const group_control& control)
    : place_of(f.size(), place::phase), is_cheap(f.size()), is_kept(f.size()) {
  std::vector<std::uint32_t> cost(f.size());
  for (const value v : f.values()) {
    if (f[v].op != opcode::end) place_of[v] = find_place(f, control, v);
    if (control.includes[v]) place_of[control.regions.end[v]] = place::between;

    if (place_of[v] == place::phase) cost[v] = is_repeatable(f[v]) ? 1 : cheap_cost + 1;
    for (const value operand : f.operands(v)) {
      if (place_of[operand] != place::phase) continue;
      cost[v] = std::min(cost[v] + cost[operand], cheap_cost + 1);
      if (operand < last_cut && !is_cheap[operand]) is_kept[operand] = true;
    }
    is_cheap[v] = cost[v] <= cheap_cost;
    if (place_of[v] == place::between) last_cut = v + 1;
  }
}

}  // namespace kerjit::jit::cpu
