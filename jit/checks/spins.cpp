#include "jit/checks/spins.hpp"

#include <algorithm>
#include <set>

namespace kerjit::jit::checks {
namespace {

using ir::opcode;
using ir::value;

/// Whether all of the loop's branches come to rest once its atomics do. It has no loop inside it.
bool comes_to_rest(const ir::function& f, value loop, value end) {
  constexpr int longest_chain = 4;  // Of variables that hand a value on from trip to trip.
  const auto body = std::views::iota(loop + 1, end);
  const bool writes_memory = std::ranges::any_of(body, [&](value v) { return ir::writes_memory(f[v].op); });
  std::vector<bool> rests(end - loop);
  const auto is_at_rest = [&](value v) { return v < loop || rests[v - loop]; };
  for (int round = 0; round < longest_chain; ++round) {
    std::set<value> restless;
    for (const value v : body) {
      if (f[v].op == opcode::write && !is_at_rest(f.operand(v, 1))) restless.insert(f.operand(v, 0));
    }
    for (const value v : body) {
      const opcode op = f[v].op;
      if (op == opcode::read) {
        rests[v - loop] = !restless.contains(f.operand(v, 0));
      } else if (!ir::reads_memory(op) || ir::is_atomic(op) || !writes_memory) {
        rests[v - loop] =
            std::ranges::all_of(f.operands(v).first(ir::is_atomic(op) ? 1 : f[v].operand_count), is_at_rest);
      }
    }
  }
  return std::ranges::all_of(body, [&](value v) {
    return !ir::is_group_barrier(f[v]) && (f[v].op != opcode::if_ || is_at_rest(v));
  });
}

}  // namespace

std::vector<bool> find_spins(const ir::function& f, const ir::region_map& regions) {
  const std::vector<std::uint32_t> uses = ir::count_uses(f);
  std::vector<bool> spins(f.size());
  value innermost = ir::no_value;
  std::vector<value> polls;
  for (const value v : f.values()) {
    if (f[v].op == opcode::loop) {
      innermost = v;
      polls.clear();
    }
    if (ir::is_atomic(f[v].op) && uses[v] != 0) polls.push_back(v);
    if (innermost == ir::no_value || v != regions.end[innermost] || polls.empty() ||
        !comes_to_rest(f, innermost, v))
      continue;
    spins[innermost] = true;
    for (const value poll : polls) spins[poll] = true;
  }
  return spins;
}

}  // namespace kerjit::jit::checks
