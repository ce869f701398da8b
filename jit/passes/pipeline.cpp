#include "jit/passes/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/ir/print.hpp"
#include "dsl/ir/verify.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/analysis/gpu/brevity.hpp"
#include "jit/analysis/signals.hpp"
#include "jit/checks/checks.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::jit {
namespace passes {
namespace {

using ir::opcode;

constexpr int max_unrolled_depth = 6;

class lowering {
 public:
  lowering(const canonical_kernel& kernel, const variant& wanted, const target& for_target,
           const support::compile_options& options, const pass_observer& observe)
      : f_{kernel.function},
        choices_{kernel.choices},
        wanted_{wanted},
        facts_{wanted.facts},
        target_{for_target},
        options_{options},
        observe_{observe},
        has_{for_target.has()},
        checks_{options.checks & (has_.host_calls ? checks::all : checks::on_gpu)} {}

  ir::function run() && {
    specialize_variant();
    optimize_item();
    if (coarsens() && contains(f_, opcode::return_)) {
      pass("remove_returns", remove_returns);
      optional("flatten_branches", flatten_branches);
    }
    // Late, so that a check's return is hidden from collectives and its report from the unroller.
    const bool calls_roll = !has_.host_calls && (options_.checks & checks::groups) != 0;
    if (calls_roll) pass("insert_roll_calls", checks::insert_roll_calls);
    if (checks_ != 0 || calls_roll)
      pass("lower_checks", has_.host_calls ? checks::notify_faults : lower_faults);
    map_items_to_threads();
    if (has_.item_threads) optimize_memory();
    const bool tells_sub_groups = f_.metadata.uses.sub_groups;
    const bool prints = contains(f_, opcode::print);
    if (!has_.host_calls && prints) pass("lower_prints", lower_prints);
    describe_body(f_);
    f_.metadata.uses.sub_groups = tells_sub_groups;
    f_.metadata.uses.print = prints;
    f_.metadata.signals = find_signals(f_);
    if (!has_.inline_ptx && f_.metadata.uses.inline_ptx) {
      refuse(f_, errc::kernel_not_supported,
             fmt::format("it has inline PTX without a fallback, which the {} cannot run",
                         traits_of(target_.backend).title));
    }
    if (has_.split_cluster_barriers && f_.metadata.uses.clusters)
      optional("split_cluster_barriers", split_cluster_barriers);
    if (has_.overlap) pass("place_waits", place_waits);
    if (const auto defect = ir::find_defect(f_)) refuse(f_, errc::internal, "after lowering, " + *defect);
    if (has_.pieces && is_enabled("cut_into_pieces")) {
      f_ = cut_into_pieces(std::move(f_));
      if (observe_) observe_("cut_into_pieces", f_);
    }
    return std::move(f_);
  }

 private:
  void specialize_variant() {
    if (checks_ != 0) pass("insert_checks", checks::insert_checks, checks_, facts_.small);
    pass("specialize", specialize, wanted_, target_);
    if (checks_ == 0 && contains(f_, opcode::fault)) pass("lower_faults", lower_faults);
    pass("fix_launch_shape", fix_launch_shape, facts_);
    if (!choices_.mdspans.empty()) pass("fix_strides", fix_strides, facts_);
    if (contains(f_, opcode::may_have_returned)) pass("resolve_returns", resolve_returns);
  }

  void optimize_item() {
    optional("flatten_branches", flatten_branches);
    optional("narrow_integers", narrow_integers, facts_.small);
    for (int depth = 0; depth < max_unrolled_depth && contains(f_, opcode::loop); ++depth) {
      const std::vector<ir::instruction> before = f_.instructions;
      optional("unroll_loops", unroll_loops, has_.unroll_budget, facts_.small);
      if (std::ranges::equal(before, f_.instructions, {}, &ir::instruction::op, &ir::instruction::op)) break;
      optional("narrow_integers", narrow_integers, facts_.small);
    }
    if (contains(f_, opcode::private_memory)) {
      optional("promote_private_memory", promote_private_memory);
      optional("read_arguments_in_place", read_arguments_in_place);
      pass("roll_copies", roll_copies);
      optional("flatten_branches", flatten_branches);
    }
    pass("lay_out_memory", lay_out_memory);
    if (has_.overlap) f_.metadata.brevity = find_brevity(f_, facts_.small);
    if (has_.item_threads && contains(f_, opcode::loop))
      optional("batch_iterations", batch_iterations, facts_);
  }

  void map_items_to_threads() {
    const bool can_coarsen = walks(facts_.coarsening) ? choices_.may_walk : choices_.items_per_thread > 1;
    if (facts_.coarsening != coarsening::none && !(can_coarsen && facts_.small))
      refuse(f_, errc::invalid, "it has no such coarsened variant");
    if (coarsens() && walks(facts_.coarsening)) {
      pass("walk", walk, choices_, facts_);
    } else if (coarsens()) {
      pass("coarsen", coarsen, choices_, facts_.coarsening, is_enabled("coarsen"));
    } else if (f_.metadata.index == ir::index_kind::range) {
      pass("guard_range", guard_range, facts_.small);
    }
    if (has_.item_threads) optional("split_addresses", split_addresses, facts_.small, checks_ == 0);
    // These two go together: ids are made of sizes that may be known.
    pass(
        "lower_ids",
        [](const ir::function& f, const launch_facts& facts) {
          return fix_launch_shape(lower_ids(drop_bounds(f), facts), facts);
        },
        facts_);
    if (facts_.folded_grid) pass("unfold_grid", unfold_grid, facts_.coarsening, choices_.items_per_thread);
  }

  void optimize_memory() {
    describe_body(f_);
    optional("delay_stores", delay_stores, facts_.disjoint);
    if (has_.overlap) optional("hoist_independent_loads", hoist_independent_loads);
    optional("merge_accesses", merge_accesses, facts_.disjoint);
  }

  [[nodiscard]] bool coarsens() const {
    if (!walks(facts_.coarsening)) return facts_.coarsening != coarsening::none;
    return is_enabled("coarsen") && options_.checks == 0 && !contains(f_, opcode::loop);
  }

  [[nodiscard]] bool is_enabled(std::string_view name) const {
    // It assumes that nothing overflows, and would fold checks away.
    if (checks_ != 0 && name == "narrow_integers") return false;
    return std::ranges::count(options_.disabled_passes, name) == 0;
  }

  template <class Pass, class... Arguments>
  void pass(std::string_view name, Pass rewrite, const Arguments&... arguments) {
    f_ = simplify(rewrite(f_, arguments...));
    if (observe_) observe_(name, f_);
  }

  template <class Pass, class... Arguments>
  void optional(std::string_view name, Pass rewrite, const Arguments&... arguments) {
    if (is_enabled(name)) pass(name, rewrite, arguments...);
  }

  ir::function f_;
  const variant_choices& choices_;
  const variant& wanted_;
  const launch_facts& facts_;
  const target& target_;
  const support::compile_options& options_;
  const pass_observer& observe_;
  capabilities has_;
  std::uint32_t checks_;
};

}  // namespace
}  // namespace passes

std::vector<std::string_view> optional_passes() {
  return {"batch_iterations",
          "coarsen",
          "cut_into_pieces",
          "delay_stores",
          "flatten_branches",
          "hoist_independent_loads",
          "merge_accesses",
          "narrow_integers",
          "promote_private_memory",
          "read_arguments_in_place",
          "split_addresses",
          "split_cluster_barriers",
          "unroll_loops"};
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
  return passes::lowering{kernel, wanted, for_target, options, observe}.run();
}

}  // namespace kerjit::jit
