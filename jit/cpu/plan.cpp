#include "jit/cpu/plan.hpp"

#include <utility>

#include "jit/cpu/count_exchanges.hpp"
#include "jit/cpu/critical_sections.hpp"
#include "jit/cpu/phases.hpp"
#include "jit/cpu/place_memory.hpp"
#include "jit/cpu/twin_counters.hpp"
#include "jit/cpu/worth_vectorising.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::cpu {

namespace {

kernel_plan plan_with(const compile_input& input, const packet_layout& packets) {
  const placed_memory placed =
      place_memory(twin_counters(count_exchanges(enclose_critical_sections(*input.lowered))), packets);
  // Splitting may add a fault, for a skipped barrier.
  const ir::function phased = passes::lower_faults(split_into_phases(placed.function, packets));
  ir::function planned = lower_local_ids(passes::lower_ids(phased, input.facts), packets);
  lane_patterns patterns = find_lane_patterns(planned, packets.width, input.facts.small);
  return {input.symbol,        std::move(planned),        packets,
          std::move(patterns), placed.static_local_bytes, placed.private_bytes,
          input.line_info,     input.show_source};
}

}  // namespace

kernel_plan plan_kernel(const compile_input& input, const isa& set) {
  kernel_plan plan = plan_with(input, choose_packets(*input.lowered, input.facts, set));
  const auto scalar = one_item_per_packet(*input.lowered, plan.packets);
  if (scalar && !worth_vectorising(plan.function, plan.patterns)) return plan_with(input, *scalar);
  return plan;
}

}  // namespace kerjit::jit::cpu
