#include <algorithm>
#include <set>

#include "jit/passes/tiles/effects.hpp"
#include "jit/passes/tiles/passes.hpp"
#include "jit/passes/tiles/writer.hpp"

namespace kerjit::jit::tiles {

using ir::opcode;
using ir::value;

ir::function order_accesses(const ir::function& f, bool disjoint) {
  const shapes found{f};
  const effects memory{f, disjoint};
  const ir::region_map regions{f};
  // One thread makes all the accesses of scalars, in their order.
  const auto is_one_threads = [&](value v) {
    return found.statement_of(v).shape.is_scalar() && memory.must_run_once(v);
  };

  std::set<value> pending;  // What may have come since the last barrier.
  const auto add_accesses = [&](value first, value last) {
    for (value v = first; v <= last; ++v) {
      if (memory.touches_memory(v)) pending.insert(v);
    }
  };
  const auto must_wait = [&](value v) {
    return memory.touches_memory(v) && std::ranges::any_of(pending, [&](value earlier) {
             return memory.conflict(earlier, v) && !(is_one_threads(earlier) && is_one_threads(v));
           });
  };

  writer out{f};
  std::vector<std::set<value>> on_entry;
  for (const statement& each : found.statements()) {
    const value v = each.first;
    if (std::ranges::any_of(each.values(), must_wait)) {
      out.barrier(memory_scope::work_group);
      pending.clear();
    }
    add_accesses(v, each.last);
    if (each.last == v && ir::opens_region(f[v].op)) {
      // A region may be left anywhere, and a loop starts again.
      const std::set<value> before = pending;
      add_accesses(v, regions.end[v]);
      on_entry.push_back(pending);
      if (f[v].op != opcode::loop) pending = before;
    }
    if (f[v].op == opcode::else_ || f[v].op == opcode::end) pending = on_entry.back();
    if (f[v].op == opcode::end) on_entry.pop_back();
    for (const value inside : each.values()) out.copy(inside);
  }
  return std::move(out.result);
}

}  // namespace kerjit::jit::tiles
