#include "jit/checks/sharing.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit::checks {
namespace {

using ir::opcode;
using ir::value;

/// Gives one number to any two instructions that may run between the same two work-group barriers.
std::vector<value> barrier_intervals(const ir::function& f, const ir::region_map& regions) {
  // Entry v is the point before instruction v. Points that control passes between are joined.
  std::vector<value> leader(f.size() + 1);
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](value v) {
    while (leader[v] != v) v = leader[v] = leader[leader[v]];
    return v;
  };
  const auto join = [&](value a, value b) { leader[find(a)] = find(b); };
  std::vector<bool> repeats(f.size());
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::if_) join(v, regions.end_of_arm(v) + 1);
    if (op == opcode::loop) {
      repeats[regions.end[v]] = true;
      join(v, regions.end[v]);
    }
    if (op == opcode::else_ || op == opcode::leave) {
      join(v, regions.end[op == opcode::leave ? f.operand(v, 0) : v] + 1);
    } else if (op == opcode::barrier ? !ir::is_group_barrier(f[v]) : !repeats[v]) {
      join(v, v + 1);
    }
  }
  for (const value v : f.values()) leader[v] = find(v);
  return leader;
}

bool is_own_element(const instrumenter& kernel, value access) {
  const ir::function& f = *kernel.original;
  value address = f.operand(access, 0);
  std::uint64_t end = kernel.bytes_moved(access);
  if (f[address].op == opcode::address && f[address].immediate == 1) {
    if (const std::int64_t member = f.integer(f.operand(address, 1)).value_or(-1); member >= 0) {
      end += static_cast<std::uint64_t>(member);
      address = f.operand(address, 0);
    }
  }
  return f.metadata.rank == 1 && stream_of(f, address) >= 0 && end <= f[address].immediate;
}

/// As in `a[i] += x`: whatever races with the load races with the store, too.
bool is_stored_back(const instrumenter& kernel, value load) {
  constexpr value farthest = 32;
  const ir::function& f = *kernel.original;
  for (value v = load + 1; v < std::min(f.size(), load + farthest); ++v) {
    if (const ir::effect effect = ir::describe(f[v].op).effect;
        effect == ir::effect::write || effect == ir::effect::control)
      return f[v].op == opcode::store && f.operand(v, 0) == f.operand(load, 0) &&
             kernel.bytes_moved(v) == kernel.bytes_moved(load);
  }
  return false;
}

}  // namespace

sharing::sharing(const instrumenter& kernel) : of(kernel.original->size()) {
  const ir::function& f = *kernel.original;
  const std::vector<value> interval = barrier_intervals(f, kernel.regions);
  auto accesses = f.values() | std::views::filter([&](value v) { return ir::accesses_memory(f[v].op); });
  std::set<std::pair<value, value>> written;  // Intervals and roots.
  std::vector<bool> is_shared(f.metadata.parameters.size());
  for (const value v : accesses) {
    const origin& from = kernel.pointers.of[f.operand(v, 0)];
    const auto shift =
        static_cast<std::uint32_t>(std::countr_zero(kernel.bytes_moved(v) | f[v].as<ir::access>().alignment));
    if (from.space == memory_space::item || from.space == memory_space::table) continue;
    of[v] = exposure::full;
    if (from.space != memory_space::local && from.space != memory_space::cluster)
      global_shift = std::min(global_shift, shift);
    if (from.space != memory_space::global) {
      local_shift = std::min(local_shift, shift);
      if (f[v].op != opcode::load) written.emplace(interval[v], from.root);
    }
    if (from.parameter >= 0 && f.metadata.parameters[from.parameter].written && !is_own_element(kernel, v))
      is_shared[from.parameter] = true;
  }
  for (const value v : accesses) {
    const origin& from = kernel.pointers.of[f.operand(v, 0)];
    if (from.parameter >= 0 && !is_shared[from.parameter] && !ir::is_atomic(f[v].op))
      of[v] = exposure::if_aliased;
    if (f[v].op != opcode::load || from.space != memory_space::local) continue;
    // A work-group's barrier does not hold back its peers.
    const bool is_at_rest = from.root != ir::no_value && !f.metadata.uses.clusters &&
                            !written.contains({interval[v], from.root}) &&
                            !written.contains({interval[v], ir::no_value});
    if (is_at_rest || is_stored_back(kernel, v)) of[v] = exposure::unwritten;
  }
}

}  // namespace kerjit::jit::checks
