#include "jit/passes/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "dsl/ir/print.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/gpu/brevity.hpp"
#include "jit/analysis/signals.hpp"
#include "jit/checks/checks.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tile_pipeline.hpp"

namespace kerjit::jit {

#define KJ_BACK_END(name)                                         \
  namespace name {                                                \
  void add_optional_passes(std::vector<std::string_view>& names); \
  }
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END

namespace passes {
namespace {

using ir::opcode;
using enum necessity;

struct lowering {
  static constexpr ir::dialect dialect = ir::dialect::portable;

  ir::function f;
  const variant_choices& choices;
  const variant& wanted;
  const launch_facts& facts;
  const jit::target& target;
  capabilities has;
  std::uint32_t checks;  ///< Those that `insert_checks` makes.
  bool calls_roll;
  bool is_checked;
  int unrolled_depth = 0;
  bool has_just_unrolled = false;
  bool goes_deeper = false;
  bool guards_its_range = false;
  bool has_lowered_prints = false;
};

using step = pass<lowering>;

template <ir::function (*Pass)(const ir::function&)>
ir::function plainly(lowering& l) {
  return Pass(l.f);
}

template <opcode Op>
bool holds(const lowering& l) {
  return contains(l.f, Op);
}

template <bool capabilities::* Capability>
bool target_has(const lowering& l) {
  return l.has.*Capability;
}

bool is_tile_kernel(const lowering& l) { return l.f.metadata.index == ir::index_kind::tiles; }

/// A tile kernel's accesses have been laid out and ordered by its own passes.
bool has_plain_threads(const lowering& l) { return l.has.item_threads && !is_tile_kernel(l); }

bool has_storage_floats(const lowering& l) {
  return std::ranges::any_of(l.f.instructions, ir::is_storage_float, &ir::instruction::type);
}

bool coarsens(const lowering& l) {
  return l.facts.coarsening != coarsening::none && !walks(l.facts.coarsening);
}

/// Otherwise the variant's threads take one item each.
bool can_walk(const lowering& l) {
  return walks(l.facts.coarsening) && !l.is_checked && !holds<opcode::loop>(l);
}

// It assumes that nothing overflows, and would fold checks away.
bool may_narrow(const lowering& l) { return l.checks == 0; }
ir::function narrow(lowering& l) { return narrow_integers(l.f, l.facts.small); }

ir::function unroll(lowering& l) {
  constexpr int deepest = 6;
  ir::function unrolled = unroll_loops(l.f, l.has.unroll_budget, l.facts.small);
  l.has_just_unrolled = !std::ranges::equal(l.f.instructions, unrolled.instructions, {}, &ir::instruction::op,
                                            &ir::instruction::op);
  l.goes_deeper = l.has_just_unrolled && ++l.unrolled_depth < deepest;
  return unrolled;
}

template <bool Interleave>
ir::function coarsen_items(lowering& l) {
  l.guards_its_range = true;
  return coarsen(l.f, l.choices, l.facts.coarsening, Interleave);
}

ir::function walk_items(lowering& l) {
  l.guards_its_range = true;
  return walk(l.f, l.choices, l.facts);
}

/// A step that changes only the metadata.
template <void (*Note)(lowering&)>
constexpr step noting(std::string_view name, bool (*applies)(const lowering&) = nullptr) {
  const auto note = [](lowering& l) {
    Note(l);
    return std::move(l.f);
  };
  return {name, required, note, applies, nullptr, false};
}

void note_brevity(lowering& l) { l.f.metadata.brevity = find_brevity(l.f, l.facts.small); }
void note_accesses(lowering& l) { describe_body(l.f); }

void complete_metadata(lowering& l) {
  ir::used_features& uses = l.f.metadata.uses;
  // The sub-group size has been folded, but the kernel can still tell it.
  const bool tells_sub_groups = uses.sub_groups;
  describe_body(l.f);
  uses.sub_groups = tells_sub_groups;
  uses.print |= l.has_lowered_prints;
  note_partial_results(l.f);
  l.f.metadata.signals = find_signals(l.f);
  if (!l.has.inline_ptx && uses.inline_ptx) {
    refuse(l.f, errc::kernel_not_supported,
           fmt::format("it has inline PTX without a fallback, which the {} cannot run",
                       traits_of(l.target.backend).title));
  }
}

ir::function log_prints(lowering& l) {
  l.has_lowered_prints = true;
  return lower_prints(l.f);
}

// clang-format off
constexpr step flatten{"flatten_branches", optional, plainly<flatten_branches>};

constexpr auto specializing = std::to_array<step>({
    {"insert_checks", required, [](lowering& l) { return checks::insert_checks(l.f, l.checks, l.facts.small); },
     [](const lowering& l) { return l.checks != 0; }},
    {"specialize", required, [](lowering& l) { return specialize(l.f, l.wanted, l.target); }},
    {"lower_storage_floats", required, [](lowering& l) { return lower_storage_floats(l.f, l.has.extensions); },
     has_storage_floats},
    {"lower_faults", required, plainly<lower_faults>,
     [](const lowering& l) { return l.checks == 0 && holds<opcode::fault>(l); }},
    {"fix_launch_shape", required, [](lowering& l) { return fix_launch_shape(l.f, l.facts); }},
    {"fix_strides", required, [](lowering& l) { return fix_strides(l.f, l.facts); },
     [](const lowering& l) { return !l.choices.mdspans.empty(); }},
    {"resolve_returns", required, plainly<resolve_returns>, holds<opcode::may_have_returned>},
    flatten,
    {"narrow_integers", optional, narrow, may_narrow},
});

constexpr auto unrolling = std::to_array<step>({
    {"unroll_loops", optional, unroll},
    {"narrow_integers", optional, narrow, [](const lowering& l) { return l.has_just_unrolled && may_narrow(l); }},
});

constexpr auto freeing_private_memory = std::to_array<step>({
    {"pass_tensor_maps", required, plainly<pass_tensor_maps>,
     [](const lowering& l) { return l.has.inline_ptx && holds<opcode::inline_ptx>(l); }},
    {"promote_private_memory", optional, plainly<promote_private_memory>},
    {"read_arguments_in_place", optional, plainly<read_arguments_in_place>},
    {"roll_copies", required, plainly<roll_copies>},
    flatten,
});

constexpr auto finishing_the_item = std::to_array<step>({
    {"lay_out_memory", required, plainly<lay_out_memory>},
    noting<note_brevity>("find_brevity", [](const lowering& l) { return l.has.overlap && !is_tile_kernel(l); }),
    {"batch_iterations", optional, [](lowering& l) { return batch_iterations(l.f, l.facts); },
     [](const lowering& l) { return has_plain_threads(l) && holds<opcode::loop>(l); }},
});

constexpr auto removing_returns = std::to_array<step>({
    {"remove_returns", required, plainly<remove_returns>},
    flatten,
});

constexpr auto mapping_items = std::to_array<step>({
    // Late, so that a check's return is hidden from collectives and its report from the unroller.
    {"insert_roll_calls", required, plainly<checks::insert_roll_calls>,
     [](const lowering& l) { return l.calls_roll; }},
    {"lower_checks", required,
     [](lowering& l) { return l.has.host_calls ? checks::notify_faults(l.f) : lower_faults(l.f); },
     [](const lowering& l) { return l.checks != 0 || l.calls_roll; }},
    {"walk", optional, walk_items, can_walk},
    {"coarsen", optional, coarsen_items<true>, coarsens, coarsen_items<false>},
    {"guard_range", required, [](lowering& l) { return guard_range(l.f, l.facts.small); },
     [](const lowering& l) { return !l.guards_its_range && l.f.metadata.index == ir::index_kind::range; }},
    {"lower_reducers", required, [](lowering& l) { return lower_reducers(l.f, true); },
     [](const lowering& l) { return l.has.item_threads && uses_reducers(l.f); }},
    {"split_addresses", optional, [](lowering& l) { return split_addresses(l.f, l.facts.small, l.checks == 0); },
     has_plain_threads},
    // These two go together: ids are made of sizes that may be known.
    {"lower_ids", required,
     [](lowering& l) { return fix_launch_shape(lower_ids(drop_bounds(l.f), l.facts), l.facts); }},
    {"unfold_grid", required,
     [](lowering& l) { return unfold_grid(l.f, l.facts.coarsening, l.choices.items_per_thread); },
     [](const lowering& l) { return l.facts.folded_grid; }},
});

constexpr auto ordering_accesses = std::to_array<step>({
    noting<note_accesses>("describe_accesses"),
    {"delay_stores", optional, [](lowering& l) { return delay_stores(l.f, l.facts.disjoint); }},
    {"hoist_independent_loads", optional, plainly<hoist_independent_loads>, target_has<&capabilities::overlap>},
    {"merge_accesses", optional, [](lowering& l) { return merge_accesses(l.f, l.facts.disjoint); }},
    {"shorten_wraps", optional, plainly<shorten_wraps>,
     [](const lowering& l) { return l.choices.may_walk && holds<opcode::modulo>(l); }},
});

constexpr auto finishing = std::to_array<step>({
    {"lower_prints", required, log_prints,
     [](const lowering& l) { return !l.has.host_calls && holds<opcode::print>(l); }},
    noting<complete_metadata>("complete_metadata"),
    {"split_cluster_barriers", optional, plainly<split_cluster_barriers>,
     [](const lowering& l) { return l.has.split_cluster_barriers && l.f.metadata.uses.clusters && !is_tile_kernel(l); }},
    {"place_waits", required, plainly<place_waits>, target_has<&capabilities::overlap>},
    {"read_argument_table", required, plainly<read_argument_table>,
     [](const lowering& l) { return l.facts.side_by_side != 0; }},
    {.name = "cut_into_pieces", .need = optional,
     .rewrite = [](lowering& l) { return cut_into_pieces(std::move(l.f)); },
     .applies = [](const lowering& l) { return l.has.pieces && !is_tile_kernel(l) && l.f.metadata.tensor_maps.empty(); },
     .simplifies = false},
});
// clang-format on

struct stage {
  std::span<const step> steps;
  bool (*applies)(const lowering&) = nullptr;
  bool lowering::* repeats = nullptr;
};

/// A back end's own passes follow, in its compiler.
constexpr auto pipeline = std::to_array<stage>({
    {specializing},
    {unrolling, holds<opcode::loop>, &lowering::goes_deeper},
    {freeing_private_memory, holds<opcode::private_memory>},
    {finishing_the_item},
    {removing_returns,
     [](const lowering& l) { return (coarsens(l) || can_walk(l)) && holds<opcode::return_>(l); }},
    {mapping_items},
    {ordering_accesses, has_plain_threads},
    {finishing},
});

ir::function run_pipeline(lowering l, const pass_runner& runner) {
  for (const stage& each : pipeline) {
    while (each.applies == nullptr || each.applies(l)) {
      runner.run(each.steps, l);
      if (each.repeats == nullptr || !(l.*each.repeats)) break;
    }
  }
  pass_runner::verify("lowering", l.f, lowering::dialect);
  return std::move(l.f);
}

}  // namespace
}  // namespace passes

std::vector<std::string_view> optional_passes() {
  std::vector<std::string_view> names;
  for (const passes::stage& each : passes::pipeline) add_optional_names(each.steps, names);
  tiles::add_optional_passes(names);
#define KJ_BACK_END(name) name::add_optional_passes(names);
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

ir::function lower(const canonical_kernel& kernel, const variant& wanted, const target& for_target,
                   const support::compile_options& options, const pass_observer& observe) {
  const std::uint32_t lanes = ir::sub_group_size(kernel.function.metadata);
  const auto widths = for_target.has().sub_group_sizes;
  if (std::ranges::count(widths, lanes) == 0) {
    passes::refuse(kernel.function, errc::kernel_not_supported,
                   fmt::format("it requires sub-groups of {}, and {} supports only {}", lanes,
                               traits_of(for_target.backend).title, fmt::join(widths, ", ")));
  }
  const coarsening layout = wanted.facts.coarsening;
  const bool can_coarsen = walks(layout) ? kernel.choices.may_walk : kernel.choices.items_per_thread > 1;
  if (layout != coarsening::none && !(can_coarsen && wanted.facts.small))
    passes::refuse(kernel.function, errc::invalid, "it has no such coarsened variant");
  const capabilities has = for_target.has();
  const pass_runner runner{options.disabled_passes, observe};
  const bool has_tiles = kernel.function.metadata.index == ir::index_kind::tiles;
  return passes::run_pipeline(
      {has_tiles ? tiles::lower(kernel.function, wanted, for_target, options.checks != 0, runner)
                 : kernel.function,
       kernel.choices, wanted, wanted.facts, for_target, has,
       options.checks & (has.host_calls ? checks::all : checks::on_gpu),
       !has.host_calls && has.inline_ptx && (options.checks & checks::groups) != 0 && !has_tiles,
       options.checks != 0},
      runner);
}

}  // namespace kerjit::jit
