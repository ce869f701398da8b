#include "jit/passes/tiles/gpu/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kerjit::jit::tiles::gpu {

using ir::opcode;
using ir::value;

survey::survey(const ir::function& kernel, const thread_layout& threads, const allowance& limits,
               const launch_facts& facts)
    : f{kernel},
      layout{threads},
      allowed{limits},
      regions{f},
      found{f},
      memory{f, facts.disjoint},
      arrays{f, facts},
      late{dependents_of(f, [this](value v) {
        return ir::is_tile_operation(f[v].op) || memory.must_run_once(v) || f[v].op == opcode::private_memory;
      })} {}

bool survey::is_renaming(value part) const {
  const part_of_tile p{f, part};
  const int period = layout.columns.period();
  return f.integer(p.first_row) == 0 && p.own_shape.rows == p.whole_shape.rows && p.repeats == 1 &&
         f.integer(p.first_column).value_or(1) % period == 0 &&
         (p.whole_shape.columns % period == 0 ||
          f.integer(p.first_column).value_or(0) + p.own_shape.columns <= p.whole_shape.columns) &&
         p.own_shape.columns > 1 && period > 1;
}

std::string summary_of(const survey& kernel, const plan& chosen) {
  int loads = 0;
  int ahead = 0;
  int by_engine = 0;
  int stages = 0;
  int detours = 0;
  for (const value v : kernel.f.values()) {
    const residence& home = chosen.of[v];
    const bool is_load = kernel.f[v].op == opcode::tile_load;
    loads += is_load ? 1 : 0;
    ahead += home.stages != 0 ? 1 : 0;
    by_engine += is_load && home.engine ? 1 : 0;
    stages = std::max(stages, home.stages);
    detours += home.shared && !is_load ? 1 : 0;
  }
  std::string text = fmt::format("{} threads hold its tiles", kernel.layout.threads());
  if (kernel.layout.has_products)
    text += fmt::format("; {} of {} loads run ahead, {} of them by tensor copies", ahead, loads, by_engine);
  if (ahead != 0) text += fmt::format(", in {} stages", stages);
  if (detours != 0) text += fmt::format("; {} computed tiles go through work-group memory", detours);
  if (chosen.is_persistent)
    text += chosen.takes_tickets ? "; groups take programs from a counter" : "; groups take programs in turn";
  if (chosen.in_pairs) text += ", and share loads in pairs";
  return text;
}

}  // namespace kerjit::jit::tiles::gpu
