#include <fmt/core.h>

#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tiles/dependence.hpp"
#include "jit/passes/tiles/passes.hpp"

namespace kerjit::jit::tiles {

using ir::opcode;

void check_clusters(const ir::function& f) {
  const dependence<char> own = dependents_of(f, [&](ir::value v) {
    return f[v].op == opcode::global_id || f[v].op == opcode::tile_load || ir::reads_memory(f[v].op);
  });
  for (const ir::value v : f.values()) {
    if (f[v].op != opcode::cluster_sum || own.unit[v] == ir::no_value) continue;
    passes::refuse(
        f, errc::invalid,
        fmt::format("every program of a cluster must reach the cluster_sum at {}, but a branch, a loop, a "
                    "$return or an $assert that depends on its id or on memory may keep one away",
                    f.where(v)));
  }
}

}  // namespace kerjit::jit::tiles
