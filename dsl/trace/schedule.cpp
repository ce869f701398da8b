// Placement walks the expressions backwards, so that a node's users all have their places before it gets its
// own. Take `t = a[i]; b[j] = 0; c[i] = where(k < n, t, 0);`:
//
// 1. Each user tells its operands by when it needs them (`at_`), and inside which arm (`arm_tree`). A node
//    keeps the earliest such gap, and the innermost arm that holds all of its users. So the load `a[i]` is
//    needed at the store to `c`, in the first arm.
// 2. `mobility` moves that gap up to the first statement that could change the node's value. The store to `b`
//    might, so the load goes before it.
// 3. A node that ends up in the same gap as its choice is computed inside the arm. This one does not, and it
//    is a load, which must not happen unless its arm is taken. So it becomes a user of the test `k < n`,
//    which brings the test forward too, and it is guarded by it (`guards`).
#include "dsl/trace/schedule.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace kerjit::trace {
namespace {

using ir::opcode;
using arm = schedule::arm;

constexpr arm no_arm = schedule::no_arm;
constexpr arm unseen = no_arm - 1;

/// A value that only one arm needs moves into it, and a host loop can chain any number of choices that way.
/// A chain is cut at a named value that has more than this many of them on each side.
constexpr std::uint32_t longest_chain = 16;
/// Likewise for a value that comes ahead of its choices, since it repeats all their tests.
constexpr std::uint32_t longest_guarded_chain = 4;

/// The expressions that the statements need, operands first, in the order of a walk from each statement.
std::vector<node_id> needed_expressions(const graph& g) {
  std::vector<node_id> order;
  std::vector<bool> seen(g.nodes.size());
  std::vector<std::pair<node_id, std::uint32_t>> path;
  for (const node_id statement : g.statements) {
    seen[statement] = true;
    path.emplace_back(statement, 0);
    while (!path.empty()) {
      const auto [n, next] = path.back();
      if (next == g.nodes[n].operand_count) {
        if (n != statement) order.push_back(n);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const node_id operand = g.operands(n)[next];
      if (!seen[operand]) path.emplace_back(operand, 0);
      seen[operand] = true;
    }
  }
  return order;
}

/// The innermost arm that holds all of each node's users.
class arm_tree {
 public:
  arm_tree(const graph& g, const std::vector<node_id>& operands_first)
      : g_{g}, owner_(g.nodes.size(), unseen), depth_(g.nodes.size()), height_(g.nodes.size()) {
    for (const node_id n : operands_first) {
      for (const node_id operand : g.operands(n)) height_[n] = std::max(height_[n], height_[operand]);
      if (g.nodes[n].role == role::choice) ++height_[n];
    }
  }

  void add_user(node_id n, arm user) {
    arm known = owner_[n] == unseen ? user : owner_[n];
    while (known != user) {
      arm& deeper = depth(known) >= depth(user) ? known : user;
      deeper = owner_[deeper / 2];
    }
    owner_[n] = known;
  }

  /// Call it after the node's last `add_user`. It belongs to no arm unless that arm's choice `keeps` it.
  template <class Keeps>
  arm settle(node_id n, bool is_named, Keeps keeps) {
    arm& owner = owner_[n];
    const auto precedes = [&](node_id choice) {
      const std::uint64_t made_inside = g_.nodes[choice].immediate;
      return made_inside == 0 ? is_named : n + made_inside < choice;
    };
    if (chain_through(n) > longest_chain) {
      while (owner != no_arm && precedes(owner / 2)) owner = owner_[owner / 2];
    }
    if (owner != no_arm && !keeps(owner / 2)) owner = no_arm;
    depth_[n] = depth(owner) + 1;
    return owner;
  }

  [[nodiscard]] arm owner(node_id n) const { return owner_[n]; }
  /// The choices around the node or those that it is computed from, whichever are fewer.
  [[nodiscard]] std::uint32_t chain_through(node_id n) const {
    return std::min(depth(owner_[n]), height_[n]);
  }

 private:
  [[nodiscard]] std::uint32_t depth(arm a) const { return a == no_arm ? 0 : depth_[a / 2]; }

  const graph& g_;
  std::vector<arm> owner_;
  std::vector<std::uint32_t> depth_;
  std::vector<std::uint32_t> height_;  ///< The longest chain of choices that the node is computed from.
};

bool is_storage(const node& made) {
  return made.op == opcode::variable || ir::describe(made.op).effect == ir::effect::allocate;
}

/// What a node has in common with its operands.
struct lineage {
  gap earliest = 0;  ///< Where it could be computed, at the soonest.
  bool loads = false;
};

std::vector<lineage> trace_lineages(const graph& g, const mobility& time,
                                    const std::vector<node_id>& operands_first) {
  std::vector<lineage> of(g.nodes.size());
  for (gap p = 0; p < g.statements.size(); ++p) of[g.statements[p]].earliest = p + 1;
  for (const node_id n : operands_first) {
    of[n] = {time.earliest(n), ir::is_plain_load(g.nodes[n].op)};
    for (const node_id operand : g.operands(n))
      of[n] = {std::max(of[n].earliest, of[operand].earliest), of[n].loads || of[operand].loads};
    if (is_storage(g.nodes[n])) of[n].loads = false;
  }
  return of;
}

}  // namespace

schedule::schedule(const graph& g, const std::vector<bool>& named)
    : before_statement(g.statements.size()), at_(g.nodes.size(), nowhere), inside_(g.nodes.size(), no_arm) {
  const std::vector<node_id> order = needed_expressions(g);
  const mobility time{g};
  const std::vector<lineage> lineages = trace_lineages(g, time, order);
  arm_tree arms{g, order};
  std::vector<gap>& at = at_;
  const auto add_user = [&](node_id n, gap p, arm a) {
    at[n] = std::min(at[n], p);
    arms.add_user(n, a);
  };
  const auto is_inside = [&](node_id n) { return arms.owner(n) != no_arm && at[arms.owner(n) / 2] == at[n]; };
  // A test that cannot be known so early is left out. `written_arms` refuses the kernel if that matters.
  const auto bring_tests_forward = [&](node_id n) {
    for (arm around = arms.owner(n); around != no_arm; around = arms.owner(around / 2)) {
      const node_id test = g.operands(around / 2)[0];
      if (lineages[test].earliest > at[n]) continue;
      add_user(test, at[n], arms.owner(around / 2));
      guards[n].push_back(around);
    }
  };
  // A load stays ahead of a loop, so that it overlaps with it, unless the loop computes a test that guards
  // it.
  const auto place = [&](node_id n) {
    const gap early = time.latest(n, at[n]);
    const gap late = lineages[n].loads ? time.latest(n, at[n], true) : early;
    for (arm around = arms.owner(n); late != early && around != no_arm; around = arms.owner(around / 2)) {
      if (lineages[g.operands(around / 2)[0]].earliest > early) return late;
    }
    return early;
  };

  for (gap p = 0; p < g.statements.size(); ++p) {
    for (const node_id operand : g.operands(g.statements[p])) add_user(operand, p, no_arm);
  }
  for (const node_id n : std::views::reverse(order)) {
    at[n] = place(n);
    const bool wants_guard = lineages[n].loads && arms.chain_through(n) <= longest_guarded_chain;
    const arm owner = arms.settle(n, named[n], [&](node_id choice) {
      return at[choice] == at[n] || (wants_guard && time.share_a_region(at[n], at[choice]));
    });
    if (!is_inside(n)) bring_tests_forward(n);
    const std::span<const node_id> operands = g.operands(n);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const bool is_arm = g.nodes[n].role == role::choice && k > 0;
      add_user(operands[k], at[n], is_arm ? arm_of(n, 2 * k > operands.size()) : owner);
    }
  }
  for (const node_id n : order) {
    if (is_inside(n)) inside_[n] = arms.owner(n);
    (is_inside(n) ? inside_arm[inside_[n]] : before_statement[at[n]]).push_back(n);
  }
}

bool schedule::runs_ahead_of(node_id n, arm a) const {
  if (at_[n] >= at_[a / 2] || at_[a / 2] == nowhere) return false;
  while (inside_[n] != no_arm) n = inside_[n] / 2;
  const auto guarded = guards.find(n);
  return guarded == guards.end() || std::ranges::count(guarded->second, a) == 0;
}

}  // namespace kerjit::trace
