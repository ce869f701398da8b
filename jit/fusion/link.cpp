#include "jit/fusion/link.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/weight.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"
#include "support/default_arithmetic.hpp"

namespace kerjit::jit::fusion {
namespace {

using ir::opcode;
using ir::value;

constexpr std::size_t most_guards = 32;
constexpr std::size_t most_links = 16;
constexpr std::size_t longest_link = 2048;

bool concerns_only_its_item(const ir::instruction& in) {
  const ir::operation& row = ir::describe(in.op);
  if (in.op == opcode::global_id || in.op == opcode::private_memory || in.op == opcode::store) return true;
  return row.varies == ir::variation::as_operands && row.effect != ir::effect::write &&
         !row.has(ir::flag::of_group) && !row.has(ir::flag::of_sub_group) && !row.has(ir::flag::of_cluster) &&
         in.op != opcode::argument_memory;
}

std::string_view find_obstacle(const ir::function& f) {
  const ir::metadata& kernel = f.metadata;
  if (kernel.index != ir::index_kind::range) return "it is no range kernel";
  if (passes::uses_reducers(f)) return "the bits of its reducer depend on its own work-groups";
  if (kernel.uses.faults || kernel.uses.print) return "it can assert or print";
  if (kernel.uses.atomics) return "it has atomics";
  if (kernel.uses.reads_unknown || kernel.uses.writes_unknown) return "it reaches memory of unknown extent";
  if (kernel.declared != ir::declared_properties{.fast_math = kernel.declared.fast_math,
                                                 .contraction = kernel.declared.contraction})
    return "it declares sizes";
  if (f.size() > longest_link) return "it is too long to gain";
  if (kernel.uses.sub_groups || !std::ranges::all_of(f.instructions, concerns_only_its_item))
    return "its items do more than load, compute and store";
  return {};
}

/// The tests of the `if`s that depend on an id and on nothing that is loaded.
std::vector<value> find_guards(const ir::function& f) {
  const std::vector<bool> candidates = find_affine_candidates(f);
  std::vector<bool> has_id(f.size());
  std::vector<value> guards;
  for (const value v : f.values()) {
    has_id[v] = f[v].op == opcode::global_id ||
                std::ranges::any_of(f.operands(v), [&](value x) { return has_id[x]; });
    if (f[v].op == opcode::if_ && has_id[v] && candidates[f.operand(v, 0)] && guards.size() < most_guards)
      guards.push_back(f.operand(v, 0));
  }
  return guards;
}

/// Puts a block around all from the first region that returns, and leaves that instead.
ir::function leave_for_returns(const ir::function& f) {
  const ir::region_map regions{f};
  auto first = static_cast<value>(std::ranges::find(f.instructions, opcode::return_, &ir::instruction::op) -
                                  f.instructions.begin());
  while (regions.parent[first] != ir::no_value) first = regions.parent[first];
  // An `else_` counts as outside its `if`.
  if (f[first].op == opcode::else_)
    first = static_cast<value>(std::ranges::find(regions.else_of, first) - regions.else_of.begin());
  ir::rewriter out{f};
  value rest = ir::no_value;
  for (const value v : f.values()) {
    out.location = f[v].location;
    if (v == first) rest = out.emit(opcode::block);
    f[v].op == opcode::return_ ? out.leave(rest) : void(out.copy(v));
  }
  out.close();
  return std::move(out.result);
}

}  // namespace

link::link(ir::function body) : f{std::move(body)}, has_loops{ir::contains(f, opcode::loop)} {
  static std::atomic<std::uint64_t> links{0};
  serial = ++links;
  describe_body(f);
  const origins pointers{f};
  std::vector<value> places;
  for (const value v : f.values()) {
    weight += weight_of(f[v]);
    if (const auto& scalar = ir::describe(f[v].op).scalar)
      has_long_functions |=
          scalar->rule == ir::scalar_rule::unary_ulp || scalar->rule == ir::scalar_rule::binary_ulp;
    const global_access found = global_access_of(f, pointers, v);
    if (!found.reads && !found.writes) continue;
    accesses.push_back({v, static_cast<std::uint32_t>(found.parameter), ir::moved_type(f, v), found.writes});
    places.push_back(f.operand(v, 0));
  }
  addresses = {f, places};
}

link_maker::link_maker(const ir::function& kernel) : kernel_{kernel}, obstacle_{find_obstacle(kernel)} {
  if (!obstacle_.empty()) return;
  guards_ = find_guards(kernel);
  guard_values_ = {kernel, guards_};
}

const link& link_maker::for_launch(std::span<const std::byte> arguments) {
  outcomes known = 0;
  if (!guards_.empty()) {
    std::vector<std::optional<affine>> tests;
    guard_values_.evaluate(arguments, tests);
    for (std::size_t n = 0; n < tests.size(); ++n) {
      if (const auto& test = tests[n]) known |= outcomes{test->first != 0 ? 3U : 1U} << (2 * n);
    }
  }
  const std::scoped_lock lock{mutex_};
  if (links_.size() >= most_links && !links_.contains(known)) known = 0;
  const auto found = links_.find(known);
  return found != links_.end() ? found->second : links_.emplace(known, settled(known)).first->second;
}

ir::function link_maker::settled(outcomes known) const {
  const support::default_arithmetic folding;
  ir::rewriter out{kernel_};
  ir::function f = passes::simplify(out.rewrite([&](value v) {
    const auto n = static_cast<std::size_t>(std::ranges::find(guards_, v) - guards_.begin());
    const outcomes own = n < guards_.size() ? known >> (2 * n) : 0;
    return (own & 1U) != 0 ? out.number(ir::type::boolean, (own & 2U) != 0 ? 1 : 0) : out.copy(v);
  }));
  if (!ir::contains(f, opcode::return_)) return f;
  // A GPU's thread takes its items through an `if` together, but through a block one by one.
  const bool has_only_ifs = !ir::contains(f, opcode::loop) && !ir::contains(f, opcode::block);
  return passes::simplify(has_only_ifs ? passes::remove_returns(f) : leave_for_returns(f));
}

}  // namespace kerjit::jit::fusion
