#include "dsl/trace/schedule.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace kerjit::trace {
namespace {

using ir::opcode;
using arm = schedule::arm;
/// The gap before the statement with this index.
using position = std::uint32_t;

constexpr position nowhere = ~position{0};
constexpr arm no_arm = ~arm{0};
constexpr arm unseen = no_arm - 1;

/// A value that only one arm needs moves into it, and a host loop can chain any number of choices that way.
/// A chain is cut at a named value that has more than this many of them on each side.
constexpr std::uint32_t longest_chain = 16;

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

/// The shape of the statement list, and where it writes.
class timeline {
 public:
  explicit timeline(const graph& g)
      : g_{g},
        end_{static_cast<position>(g.statements.size())},
        region_at_(end_ + 1, nowhere),
        entry_(end_),
        memory_deadline_(end_ + 1, end_) {
    for (position p = 0; p < end_; ++p) {
      const opcode op = op_at(p);
      const position region = region_at_[p];
      entry_[p] = op == opcode::else_ ? region : p;
      region_at_[p + 1] = region;
      if (ir::opens_region(op) || op == opcode::else_) region_at_[p + 1] = p;
      if (op == opcode::end) region_at_[p + 1] = region_at_[entry_[region]];
      if (op == opcode::write) writes_[g.operands(g.statements[p])[0]].push_back(p);
    }
    // A load also stays ahead of a loop: it may have been put there to overlap with it.
    position next_write = end_;
    std::unordered_map<position, position> next_loop;
    for (position p = end_; p-- > 0;) {
      if (ir::describe(op_at(p)).effect == ir::effect::write) next_write = p;
      if (op_at(p) == opcode::loop) next_loop[region_at_[p]] = p;
      const auto loop = next_loop.find(region_at_[p]);
      memory_deadline_[p] = loop == next_loop.end() ? next_write : std::min(next_write, loop->second);
    }
  }

  /// The last position in its own region, up to `needed_at`, at which the node still gives the same value.
  [[nodiscard]] position latest(node_id n, position needed_at) const {
    const node& made = g_.nodes[n];
    position p = std::min(needed_at, deadline(n));
    while (region_at_[p] != region_at_[made.epoch]) p = entry_[region_at_[p]];
    return p;
  }

 private:
  [[nodiscard]] opcode op_at(position p) const { return g_.nodes[g_.statements[p]].op; }

  [[nodiscard]] position deadline(node_id n) const {
    const node& made = g_.nodes[n];
    // A choice must not outlast the loads in its arms.
    if (made.op == opcode::load || made.role == role::choice) return memory_deadline_[made.epoch];
    const auto writes = made.op == opcode::read ? writes_.find(g_.operands(n)[0]) : writes_.end();
    if (writes == writes_.end()) return end_;
    const auto next = std::ranges::lower_bound(writes->second, made.epoch);
    return next == writes->second.end() ? end_ : *next;
  }

  const graph& g_;
  position end_;
  std::vector<position> region_at_;  ///< The marker that opened the region around each gap.
  std::vector<position> entry_;      ///< By marker: the statement that begins it, an else's being its if.
  std::vector<position> memory_deadline_;
  std::unordered_map<node_id, std::vector<position>> writes_;
};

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

  /// Call it after the node's last `add_user`.
  template <class Fits>
  arm settle(node_id n, bool is_named, Fits fits) {
    arm& owner = owner_[n];
    const auto precedes = [&](node_id choice) {
      const std::uint64_t made_inside = g_.nodes[choice].immediate;
      return made_inside == 0 ? is_named : n + made_inside < choice;
    };
    if (std::min(depth(owner), height_[n]) > longest_chain) {
      while (owner != no_arm && precedes(owner / 2)) owner = owner_[owner / 2];
    }
    if (owner != no_arm && !fits(owner / 2)) owner = no_arm;
    depth_[n] = depth(owner) + 1;
    return owner;
  }

  [[nodiscard]] arm owner(node_id n) const { return owner_[n]; }

 private:
  [[nodiscard]] std::uint32_t depth(arm a) const { return a == no_arm ? 0 : depth_[a / 2]; }

  const graph& g_;
  std::vector<arm> owner_;
  std::vector<std::uint32_t> depth_;
  std::vector<std::uint32_t> height_;  ///< The longest chain of choices that the node is computed from.
};

}  // namespace

schedule::schedule(const graph& g, const std::vector<bool>& named) : before_statement(g.statements.size()) {
  const std::vector<node_id> order = needed_expressions(g);
  const timeline time{g};
  arm_tree arms{g, order};
  std::vector<position> at(g.nodes.size(), nowhere);
  const auto add_user = [&](node_id n, position p, arm a) {
    at[n] = std::min(at[n], p);
    arms.add_user(n, a);
  };

  for (position p = 0; p < g.statements.size(); ++p) {
    for (const node_id operand : g.operands(g.statements[p])) add_user(operand, p, no_arm);
  }
  for (const node_id n : std::views::reverse(order)) {
    at[n] = time.latest(n, at[n]);
    const arm owner = arms.settle(n, named[n], [&](node_id choice) { return at[choice] == at[n]; });
    const std::span<const node_id> operands = g.operands(n);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const bool is_arm = g.nodes[n].role == role::choice && k > 0;
      add_user(operands[k], at[n], is_arm ? arm_of(n, 2 * k > operands.size()) : owner);
    }
  }
  for (const node_id n : order) {
    (arms.owner(n) == no_arm ? before_statement[at[n]] : inside_arm[arms.owner(n)]).push_back(n);
  }
}

}  // namespace kerjit::trace
