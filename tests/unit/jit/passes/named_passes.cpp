#include "tests/unit/jit/passes/named_passes.hpp"

#include "jit/checks/checks.hpp"
#include "jit/cpu/count_exchanges.hpp"
#include "jit/cpu/critical_sections.hpp"
#include "jit/cpu/phases.hpp"
#include "jit/cpu/place_memory.hpp"
#include "jit/cpu/twin_counters.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::test {
namespace {

namespace passes = jit::passes;
using function = const ir::function&;
using facts = const stated_facts&;

jit::launch_facts launch_facts_of(facts stated) {
  jit::launch_facts result{.small = stated.has("small"), .disjoint = stated.has("disjoint")};
  result.unit_strides = static_cast<std::uint8_t>(stated.number("unit"));
  result.equal_strides = static_cast<std::uint8_t>(stated.number("equal"));
  if (stated.has("packed")) result.coarsening = jit::coarsening::packed;
  if (stated.has("planes")) result.coarsening = jit::coarsening::planes;
  if (stated.has("spread")) result.coarsening = jit::coarsening::spread;
  if (const auto items = static_cast<std::uint16_t>(stated.number("items")))
    result.local_size = {items, 1, 1};
  return result;
}

jit::target target_of(facts stated) {
  const auto arch = static_cast<int>(stated.number("sm"));
  return arch != 0 ? jit::target::cuda(arch) : jit::target{jit::backend::cpu, "avx2"};
}

std::uint32_t checks_of(facts stated) {
  std::uint32_t kinds = 0;
  for (std::size_t n = 0; n < jit::checks::kind_names.size(); ++n)
    kinds |= stated.has(jit::checks::kind_names.at(n)) ? 1U << n : 0;
  return kinds;
}

auto plain(ir::function (*pass)(function)) {
  return [pass](function f, facts) { return pass(f); };
}
auto given(std::string_view fact, ir::function (*pass)(function, bool)) {
  return [=](function f, facts stated) { return pass(f, stated.has(fact)); };
}
auto for_launch(ir::function (*pass)(function, const jit::launch_facts&)) {
  return [pass](function f, facts stated) { return pass(f, launch_facts_of(stated)); };
}

ir::function run_specialize(function f, facts stated) {
  jit::variant wanted{launch_facts_of(stated), {}};
  if (const std::uint32_t byte = stated.number("constant")) wanted.constants = {static_cast<std::byte>(byte)};
  return passes::specialize(f, wanted, target_of(stated));
}

ir::function run_coarsen(function f, facts stated) {
  jit::variant_choices choices = jit::find_choices(f);
  choices.items_per_thread = 2;
  return passes::coarsen(f, choices, launch_facts_of(stated).coarsening, true);
}

#if KJ_WITH_CPU
/// A step of the CPU's planner, whose results `simplify` does not take.
template <class Pass>
named_pass planning(Pass pass) {
  const auto run = [pass](function f, facts stated) -> ir::function {
    if constexpr (std::is_invocable_v<Pass, function>) {
      return pass(f);
    } else {
      return pass(f, jit::cpu::choose_packets(f, launch_facts_of(stated), jit::cpu::isa_named("avx2")));
    }
  };
  return {run, true, false};
}

ir::function placed(function f, const jit::cpu::packet_layout& packets) {
  return place_memory(f, packets).function;
}
ir::function with_local_ids(function f, const jit::cpu::packet_layout& packets) {
  return lower_local_ids(split_into_phases(f, packets), packets);
}
#endif

}  // namespace

std::uint32_t stated_facts::number(const std::string& name, std::uint32_t otherwise) const {
  for (const std::string& word : words) {
    if (word.starts_with(name + '='))
      return static_cast<std::uint32_t>(std::stoul(word.substr(name.size() + 1)));
  }
  return otherwise;
}

const std::map<std::string, named_pass>& named_passes() {
  static const std::map<std::string, named_pass> table{
      {"simplify", {plain(passes::simplify), false, false}},
      {"remove_dead_code", {plain(passes::remove_dead_code), false, false}},
      {"apply_properties", {plain(passes::apply_properties)}},
      {"flatten_branches", {plain(passes::flatten_branches)}},
      {"specialize", {run_specialize}},
      {"fix_launch_shape", {for_launch(passes::fix_launch_shape)}},
      {"fix_strides", {for_launch(passes::fix_strides)}},
      {"lower_faults", {plain(passes::lower_faults)}},
      {"resolve_returns", {plain(passes::resolve_returns)}},
      {"unroll_loops",
       {[](function f, facts stated) { return passes::unroll_loops(f, stated.number("budget"), true); }}},
      {"narrow_integers", {given("small", passes::narrow_integers)}},
      {"drop_bounds", {plain(passes::drop_bounds)}},
      {"promote_private_memory", {plain(passes::promote_private_memory)}},
      {"read_arguments_in_place", {plain(passes::read_arguments_in_place)}},
      {"roll_copies", {[](function f, facts) {
         return passes::roll_copies(passes::simplify(passes::unroll_loops(f, 10000, true)));
       }}},
      {"lay_out_memory", {plain(passes::lay_out_memory)}},
      {"guard_range", {given("small", passes::guard_range)}},
      {"lower_ids", {for_launch(passes::lower_ids)}},
      {"insert_checks",
       {[](function f, facts stated) { return jit::checks::insert_checks(f, checks_of(stated), true); }}},
      {"insert_roll_calls", {plain(jit::checks::insert_roll_calls)}},
      {"notify_faults", {plain(jit::checks::notify_faults)}},
      {"lower_prints", {plain(passes::lower_prints)}},
      {"batch_iterations", {for_launch(passes::batch_iterations)}},
      {"split_addresses",
       {[](function f, facts stated) { return passes::split_addresses(f, stated.has("small"), true); }}},
      {"remove_returns", {plain(passes::remove_returns)}},
      {"coarsen", {run_coarsen}},
      {"walk", {[](function f, facts stated) {
         return passes::walk(f, jit::find_choices(f), launch_facts_of(stated));
       }}},
      {"read_argument_table", {plain(passes::read_argument_table)}},
      {"unfold_grid", {[](function f, facts) { return passes::unfold_grid(f, jit::coarsening::none, 1); }}},
      {"delay_stores", {given("disjoint", passes::delay_stores)}},
      {"hoist_independent_loads", {plain(passes::hoist_independent_loads)}},
      {"merge_accesses", {given("disjoint", passes::merge_accesses)}},
      {"shorten_wraps", {plain(passes::shorten_wraps)}},
      {"split_cluster_barriers", {plain(passes::split_cluster_barriers)}},
      {"place_waits", {plain(passes::place_waits)}},
      {"cut_into_pieces",
       {[](function f, facts stated) {
          return passes::cut_into_pieces(f, {stated.number("whole"), stated.number("piece")});
        },
        true, false}},
#if KJ_WITH_CPU
      {"enclose_critical_sections", planning(jit::cpu::enclose_critical_sections)},
      {"count_exchanges", planning(jit::cpu::count_exchanges)},
      {"twin_counters", planning(jit::cpu::twin_counters)},
      {"place_memory", planning(placed)},
      {"branches_to_leaves", planning(jit::cpu::branches_to_leaves)},
      {"split_into_phases", planning(jit::cpu::split_into_phases)},
      {"lower_local_ids", planning(with_local_ids)},
#endif
  };
  return table;
}

}  // namespace kerjit::test
