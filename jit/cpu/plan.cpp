#include "jit/cpu/plan.hpp"

#include <utility>

#include "jit/cpu/phases.hpp"
#include "jit/cpu/place_memory.hpp"
#include "jit/cpu/twin_counters.hpp"
#include "jit/passes/passes.hpp"

namespace kerjit::jit::cpu {

kernel_plan plan_kernel(const compile_input& input, const isa& set) {
  const packet_layout packets = choose_packets(*input.lowered, input.facts, set);
  const placed_memory placed = place_memory(twin_counters(*input.lowered), packets);
  // Splitting may add a fault, for a skipped barrier.
  const ir::function phased = passes::lower_faults(split_into_phases(placed.function, packets));
  ir::function planned = lower_local_ids(passes::lower_ids(phased, input.facts), packets);
  shape_analysis shapes = analyse_shapes(planned, packets.width, input.facts.small);
  return {input.symbol,      std::move(planned),        packets,
          std::move(shapes), placed.static_local_bytes, placed.private_bytes};
}

}  // namespace kerjit::jit::cpu
