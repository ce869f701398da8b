#include "jit/analysis/uniformity.hpp"

#include <utility>

#include "jit/analysis/fixed_point.hpp"

namespace kerjit::jit {

using ir::opcode;
using ir::value;

spread own_spread(opcode op) {
  using enum ir::variation;
  switch (ir::describe(op).varies) {
    case by_group: return {.group = true};
    case by_sub_group: return {.sub_group = true};
    case by_lane: return {.lane = true};
    case in_group: return {.sub_group = true, .lane = true};
    case by_item: return {.group = true, .sub_group = true, .lane = true};
    case as_exchanged: return {.group = true, .sub_group = true, .data = true};
    case freely: return {.group = true, .sub_group = true, .lane = true, .data = true};
    case as_operands: break;
  }
  return {};
}

std::optional<memory_scope> attended_by(const ir::instruction& in) {
  if (ir::joins_sub_group(in)) return memory_scope::sub_group;
  return in.op == opcode::barrier ? std::optional{memory_scope::work_group} : std::nullopt;
}

uniformity::uniformity(const ir::function& f, const std::vector<bool>& differing)
    : f_{f}, regions_{f}, spreads_(f.size()), inside_(f.size()) {
  for (value v = 0; v < differing.size(); ++v) {
    if (differing[v]) spreads_[v] = {.group = true, .sub_group = true, .lane = true};
  }
  solve(f, [&](value v) {
    const opcode op = f[v].op;
    if (op == opcode::write || op == opcode::leave) {
      // Only the branches inside a variable's scope, or inside the region that is left, tell its items apart.
      const value target = f.operand(v, 0);
      const spread given = op == opcode::write ? spreads_[f.operand(v, 1)] : spread{};
      return raise(target, given | of_path_since(target + 1, v)) ? news::earlier : news::none;
    }
    const bool has_changed = raise(v, of_result(v));
    if (ir::opens_region(op) || op == opcode::else_) enter(v);
    return has_changed ? news::result : news::none;
  });
}

bool uniformity::raise(value v, spread by) {
  const spread wider = spreads_[v] | by;
  return std::exchange(spreads_[v], wider) != wider;
}

void uniformity::enter(value region) {
  const spread parts = spreads_[region];
  const auto [groups, sub_groups, lanes] = partings_around(region);
  const value start = region + 1;
  inside_[region] = {parts.group ? start : groups, parts.sub_group ? start : sub_groups,
                     parts.lane ? start : lanes};
  if (regions_.else_of[region] != ir::no_value) raise(regions_.else_of[region], parts);
}

uniformity::partings uniformity::partings_around(value v) const {
  return regions_.parent[v] == ir::no_value ? partings{} : inside_[regions_.parent[v]];
}

spread uniformity::of_path_since(value start, value v) const {
  const auto [groups, sub_groups, lanes] = partings_around(v);
  return {.group = groups > start, .sub_group = sub_groups > start, .lane = lanes > start};
}

bool uniformity::may_be_missed(value v) const {
  const std::optional<memory_scope> scope = attended_by(f_[v]);
  return scope && (scope == memory_scope::sub_group ? of_path(v).lane : of_path(v).varies_in_group());
}

spread uniformity::of_result(value v) const {
  const ir::operation& row = ir::describe(f_[v].op);
  spread result = own_spread(row.op);
  for (const value operand : f_.operands(v).subspan(row.varies == ir::variation::as_exchanged ? 1 : 0))
    result = result | spreads_[operand];
  if (row.effect == ir::effect::read) result.data = result.varies();
  return result;
}

}  // namespace kerjit::jit
