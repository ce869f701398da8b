#include "dsl/trace/mobility.hpp"

#include <algorithm>

namespace kerjit::trace {

using ir::opcode;

mobility::mobility(const graph& g)
    : g_{g},
      end_{static_cast<gap>(g.statements.size())},
      region_at_(end_ + 1, nowhere),
      entry_(end_),
      memory_start_(end_ + 1),
      memory_deadline_(end_ + 1, end_),
      next_write_(end_ + 1, end_) {
  find_regions();
  find_memory_starts();
  find_memory_deadlines();
  for (gap p = 0; p < end_; ++p) {
    if (op_at(p) == opcode::write) writes_[g.operands(g.statements[p])[0]].push_back(p);
  }
}

void mobility::find_regions() {
  for (gap p = 0; p < end_; ++p) {
    const opcode op = op_at(p);
    const gap region = region_at_[p];
    entry_[p] = op == opcode::else_ ? region : p;
    region_at_[p + 1] = region;
    if (ir::opens_region(op) || op == opcode::else_) region_at_[p + 1] = p;
    if (op == opcode::end) region_at_[p + 1] = region_at_[entry_[region]];
  }
}

/// A load stays behind each write, and behind each exit from its region, which may be what guards it.
void mobility::find_memory_starts() {
  gap after_write = 0;
  std::unordered_map<gap, gap> after_exit;
  for (gap p = 0; p < end_; ++p) {
    const opcode op = op_at(p);
    if (ir::describe(op).effect == ir::effect::write || op == opcode::return_) after_write = p + 1;
    if (op == opcode::leave) {
      const node_id target = g_.operands(g_.statements[p])[0];
      for (gap region = region_at_[p];; region = region_at_[entry_[region]]) {
        after_exit[region] = p + 1;
        if (g_.statements[entry_[region]] == target) break;
      }
    }
    const auto exit = after_exit.find(region_at_[p + 1]);
    memory_start_[p + 1] = exit == after_exit.end() ? after_write : std::max(after_write, exit->second);
  }
}

/// A load stays ahead of each write, and also of a loop: it may have been put there to overlap with it.
void mobility::find_memory_deadlines() {
  gap next_write = end_;
  std::unordered_map<gap, gap> next_loop;
  for (gap p = end_; p-- > 0;) {
    if (ir::describe(op_at(p)).effect == ir::effect::write) next_write = p;
    if (op_at(p) == opcode::loop) next_loop[region_at_[p]] = p;
    next_write_[p] = next_write;
    const auto loop = next_loop.find(region_at_[p]);
    memory_deadline_[p] = loop == next_loop.end() ? next_write : std::min(next_write, loop->second);
  }
}

std::span<const gap> mobility::writes_seen_by(node_id n) const {
  const auto writes = g_.nodes[n].op == opcode::read ? writes_.find(g_.operands(n)[0]) : writes_.end();
  return writes == writes_.end() ? std::span<const gap>{} : writes->second;
}

gap mobility::earliest(node_id n) const {
  const node& made = g_.nodes[n];
  if (ir::is_plain_load(made.op)) return memory_start_[made.epoch];
  const std::span<const gap> writes = writes_seen_by(n);
  const auto next = std::ranges::lower_bound(writes, made.epoch);
  return next == writes.begin() ? 0 : next[-1] + 1;
}

gap mobility::deadline(node_id n, bool passes_loops) const {
  const node& made = g_.nodes[n];
  // A choice must not outlast the loads in its arms.
  if (ir::is_plain_load(made.op) || made.role == role::choice)
    return (passes_loops ? next_write_ : memory_deadline_)[made.epoch];
  const std::span<const gap> writes = writes_seen_by(n);
  const auto next = std::ranges::lower_bound(writes, made.epoch);
  return next == writes.end() ? end_ : *next;
}

gap mobility::latest(node_id n, gap needed_at, bool passes_loops) const {
  gap p = std::min(needed_at, deadline(n, passes_loops));
  while (!share_a_region(p, g_.nodes[n].epoch)) p = entry_[region_at_[p]];
  return p;
}

}  // namespace kerjit::trace
