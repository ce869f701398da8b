#include "jit/cpu/plan.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "jit/cpu/count_exchanges.hpp"
#include "jit/cpu/critical_sections.hpp"
#include "jit/cpu/interleave_trips.hpp"
#include "jit/cpu/phases.hpp"
#include "jit/cpu/place_memory.hpp"
#include "jit/cpu/sweep_rows.hpp"
#include "jit/cpu/twin_counters.hpp"
#include "jit/cpu/worth_vectorising.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit::cpu {
namespace {

using enum necessity;

struct planning {
  static constexpr ir::dialect dialect = ir::dialect::planned;

  const compile_input* input;
  packet_layout given;  ///< It covers a whole work-group, which that of a swept kernel does not.
  packet_layout packets;
  ir::function f;
  std::uint64_t static_local_bytes = 0;
  std::uint64_t private_bytes = 0;
  lane_patterns patterns{};
};

/// `simplify` takes no planned operation, and LLVM does its work later.
constexpr pass<planning> step(std::string_view name, necessity need, ir::function (*rewrite)(planning&),
                              bool (*applies)(const planning&) = nullptr) {
  return {name, need, rewrite, applies, nullptr, false};
}

bool has_barrier(const planning& p) { return std::ranges::any_of(p.f.instructions, ir::is_group_barrier); }

bool can_sweep(const planning& p) { return packet_for_sweeping(p.f, p.input->facts, p.packets).has_value(); }

ir::function sweep(planning& p) {
  p.packets = packet_for_sweeping(p.f, p.input->facts, p.packets).value_or(p.packets);
  return sweep_rows(p.f, p.given.local_size[0], p.packets.width);
}

/// After the sweep, so that a lane keeps its running result in a register for the whole row.
ir::function lower_reducers(planning& p) {
  return passes::simplify(passes::fix_launch_shape(passes::lower_reducers(p.f, false), p.input->facts));
}

/// Barriers would multiply private memory by the packets, and the checker would take them for the user's.
bool may_interleave(const planning& p) {
  return p.f.metadata.index == ir::index_kind::nd_range && p.packets.count > 1 &&
         p.f.metadata.private_bytes == 0 && ir::contains(p.f, ir::opcode::loop) &&
         !ir::contains(p.f, ir::opcode::notify);
}

ir::function place_all(planning& p) {
  placed_memory placed = place_memory(p.f, p.packets);
  p.static_local_bytes = placed.static_local_bytes;
  p.private_bytes = placed.private_bytes;
  return std::move(placed.function);
}

ir::function note_patterns(planning& p) {
  p.patterns = find_lane_patterns(p.f, p.packets.width, p.input->facts.small);
  return std::move(p.f);
}

/// For one layout of packets.
constexpr std::array planning_steps{
    step("sweep_rows", optional, sweep, can_sweep),
    step("lower_reducers", required, lower_reducers,
         [](const planning& p) { return passes::uses_reducers(p.f); }),
    step(
        "interleave_trips", optional, [](planning& p) { return interleave_trips(p.f, p.input->facts.small); },
        may_interleave),
    step(
        "enclose_critical_sections", required, [](planning& p) { return enclose_critical_sections(p.f); },
        [](const planning& p) { return p.f.metadata.uses.atomics; }),
    step(
        "count_exchanges", required, [](planning& p) { return count_exchanges(p.f); },
        [](const planning& p) { return std::ranges::any_of(p.f.instructions, ir::joins_sub_group); }),
    step("twin_counters", optional, [](planning& p) { return twin_counters(p.f); }),
    step("place_memory", required, place_all),
    step(
        "branches_to_leaves", required, [](planning& p) { return branches_to_leaves(p.f); }, has_barrier),
    step("split_into_phases", required, [](planning& p) { return split_into_phases(p.f, p.packets); }),
    step(
        "lower_ids", required, [](planning& p) { return passes::lower_ids(p.f, p.input->facts); },
        [](const planning& p) { return ir::contains(p.f, ir::opcode::global_id); }),
    step("lower_local_ids", required, [](planning& p) { return lower_local_ids(p.f, p.packets); }),
    step("find_lane_patterns", required, note_patterns),
};

planning planned_with(const compile_input& input, const packet_layout& packets) {
  planning p{&input, packets, packets, *input.lowered};
  input.passes.run(planning_steps, p);
  return p;
}

bool prefers_single_items(const planning& p) {
  return one_item_per_packet(*p.input->lowered, p.given) && !worth_vectorising(p.f, p.patterns);
}

ir::function plan_single_items(planning& p) {
  p = planned_with(*p.input, one_item_per_packet(*p.input->lowered, p.given).value_or(p.given));
  return std::move(p.f);
}

/// Each looks at a finished plan, and may start again with another layout.
constexpr std::array revisions{
    step("take_items_singly", optional, plan_single_items, prefers_single_items),
};

}  // namespace

kernel_plan plan_kernel(const compile_input& input, const isa& set) {
  planning p = planned_with(input, choose_packets(*input.lowered, input.facts, set));
  input.passes.run(revisions, p);
  pass_runner::verify("planning", p.f, planning::dialect);
  return {input.symbol,         std::move(p.f),  p.packets,       std::move(p.patterns),
          p.static_local_bytes, p.private_bytes, input.line_info, input.show_source};
}

void add_optional_planning_passes(std::vector<std::string_view>& names) {
  add_optional_names<planning>(planning_steps, names);
  add_optional_names<planning>(revisions, names);
}

}  // namespace kerjit::jit::cpu
