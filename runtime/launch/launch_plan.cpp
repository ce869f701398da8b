// Choosing a variant and choosing the work-groups depend on each other, so a launch takes two steps.
//
// The constructor goes by the kernel as traced. It reads the arguments' facts and lays out groups of the
// usual size. Together they name a variant, since a target may compile for one shape of group, or for a
// folded grid. The caller then gets that variant: at once, or in a batch together with many others.
//
// `bind` corrects the guess by what only compiled code can tell. Usually there is nothing to correct, but:
//
//   - The variant may declare sizes that the traced kernel could not, as they depend on a `constant`.
//   - The variant's registers may call for other groups in a range, or rule out the user's in an nd_range.
//   - Without a compiler, a bundle may have supplied a more general variant, which is coarsened otherwise.
//
// Each of these changes the layout, and a new layout may name another variant, which is then compiled. There
// is no third round: if that one does not fit either, the launch is refused.
#include "runtime/launch/launch_plan.hpp"

#include <utility>

#include "jit/checks/checks.hpp"
#include "jit/preconditions/barriers.hpp"
#include "jit/variants/choose_variant.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/launch/group_size.hpp"
#include "runtime/launch/launch_checks.hpp"

namespace kerjit::runtime {
namespace {

void check_barriers(const jit::barrier_check& barriers, const backend::launch_command& launch,
                    const device_state& device) {
  barriers.check_shape(launch.local_size);
  // The rest is found as the kernel runs if it can call the host, and in the checked mode.
  if (!device.has().host_calls && (device.settings().compile.checks & jit::checks::groups) == 0)
    barriers.check_launch({launch.local_size, launch.groups, launch.arguments});
}

std::uint32_t hinted(const launch_options& options, std::uint32_t usual, std::uint32_t limit) {
  return options.group_size_hint < 1 ? usual : std::min<std::int64_t>(options.group_size_hint, limit);
}

}  // namespace

launch_plan::launch_plan(device_state& device, kernel_state& kernel, const launch_options& options,
                         std::byte* block, detail::counted* const* owners)
    : device_{&device},
      kernel_{&kernel},
      options_{options},
      range_group_size_{
          hinted(options, device.limits().range_work_group_size, device.limits().max_work_group_size)} {
  const ir::metadata& metadata = kernel.metadata();
  const backend::device_limits& limits = device.limits();
  command_.arguments = argument_block{{block, metadata.argument_bytes}};
  check_declarations(metadata, limits);
  check_options(metadata, options, limits);
  check_memory(metadata, command_.arguments, owners, device);
  if (options.scratch_bytes != 0 || kernel.has_local_spans()) {
    check_local_spans(metadata, command_.arguments);
    command_.local_bytes = check_local_bytes(
        metadata, command_.arguments.place_local_spans(metadata.parameters, options.scratch_bytes), limits);
  }
  if (is_empty()) return;

  survey_ = survey_memory(metadata, command_.arguments, owners, device, options.root_sync);
  choose_variant();
}

launch_plan::launch_plan(device_state& device, kernel_state& kernel, const launch_options& options,
                         std::byte* block)
    : device_{&device},
      kernel_{&kernel},
      options_{options},
      range_group_size_{device.limits().range_work_group_size} {
  command_.arguments = argument_block{{block, kernel.metadata().argument_bytes}};
  choose_variant();
}

void launch_plan::choose_variant() {
  const launch_options& options = options_;
  command_.arguments.start(options.global_size, options.global_offset,
                           static_cast<std::uint32_t>(options.scratch_bytes));
  command_.root_sync = options.root_sync;
  command_.any_group_order = options.any_group_order;
  command_.is_brief = options.is_brief;
  command_.has_reducers = options.has_reducers;
  command_.run_bits = options.run_bits;
  if (options.has_clusters) command_.cluster = backend::narrow(options.cluster_size);
  // The limit that `max_work_groups` gave must hold for any arguments, so it and the launch share one
  // variant.
  if (!options.root_sync) {
    const jit::chosen_facts chosen =
        jit::choose_facts(kernel_->canonical(), device_->limits().target, command_.arguments);
    facts_ = chosen.facts;
    command_.arguments.set_skew(chosen.skew);
  }
  lay_out_groups(kernel_->metadata());
}

void launch_plan::find_signals(const ir::metadata& variant) {
  command_.signal_mask =
      ((variant.signals.sent | variant.signals.received) & ~survey_.private_mask) | survey_.pinned_mask;
  command_.may_spin = (variant.signals.polled & ~(survey_.private_mask | survey_.unshared_mask)) != 0;
  command_.uses_pinned = survey_.pinned_mask != 0;
  command_.listens = (variant.signals.received & ~survey_.private_mask) != 0;
}

void launch_plan::lay_out_programs(const ir::metadata& metadata) {
  if (metadata.declared.work_group_size[0] != 0) command_.local_size = metadata.declared.work_group_size;
  command_.groups = options_.global_size;
  if (!metadata.tiling.linear_grid) return;
  const std::uint64_t resident =
      std::uint64_t{metadata.tiling.groups_per_unit} * device_->limits().compute_units;
  const std::uint64_t programs = backend::product(options_.global_size);
  command_.groups = {static_cast<std::int64_t>(resident != 0 ? std::min(programs, resident) : programs), 1,
                     1};
  // Its programs never meet.
  command_.cluster = {};
  if (!metadata.tiling.in_pairs) return;
  command_.groups[0] = static_cast<std::int64_t>(std::min(programs + 1, std::max(resident, 2UL)) / 2 * 2);
  command_.cluster = {2, 1, 1};
}

void launch_plan::lay_out_groups(const ir::metadata& metadata) {
  if (metadata.index == ir::index_kind::tiles) return lay_out_programs(metadata);
  const backend::device_limits& limits = device_->limits();
  backend::extents threads = options_.global_size;
  if (metadata.index == ir::index_kind::range) {
    threads = jit::threads_needed(kernel_->canonical(), facts_, metadata, command_.arguments.values());
    command_.local_size = shape_group(threads, range_group_size_, metadata, limits,
                                      jit::row_threads(kernel_->canonical(), facts_, metadata));
  } else {
    command_.local_size = backend::narrow(options_.local_size);
  }
  facts_.local_size = general_facts(command_.local_size, limits).local_size;
  facts_.folded_grid = false;
  for (std::size_t axis = 0; axis < metadata.rank; ++axis) {
    command_.groups[axis] = ir::divide_up(threads[axis], command_.local_size[axis]);
    facts_.folded_grid |= command_.groups[axis] > limits.max_groups[axis];
  }
}

// Each of the next three returns whether the groups must be laid out again.

inline bool launch_plan::adopt_declarations(const ir::metadata& variant) {
  if (variant.declared == kernel_->metadata().declared) return false;
  check_declarations(variant, device_->limits());
  if (variant.index == ir::index_kind::nd_range) check_group(variant, options_.local_size, device_->limits());
  return true;
}

inline bool launch_plan::fit_groups_to(const loaded_variant& variant) {
  if (variant.metadata().index == ir::index_kind::range) {
    const std::uint32_t preferred =
        hinted(options_, std::max(1U, preferred_group_size(variant, command_.local_bytes, device_->limits())),
               variant.max_work_group_size);
    return std::exchange(range_group_size_, preferred) != preferred;
  }
  if (backend::product(command_.local_size) <= variant.max_work_group_size) return false;
  // A faster variant may need more registers than the general one, which `info` described to the user.
  facts_ = {};
  return true;
}

inline bool launch_plan::adopt_coarsening(const jit::artifact& compiled) {
  if (compiled.facts.coarsening == facts_.coarsening) return !compiled.metadata.items_per_thread.empty();
  facts_.coarsening = compiled.facts.coarsening;
  facts_.aligned_rows = false;
  command_.arguments.set_skew(0);
  return true;
}

backend::launch_command& launch_plan::bind(variant_pointer& variant) {
  check_needs(*variant, options_, command_.local_bytes, device_->limits());
  const jit::launch_facts asked = facts_;
  bool needs_layout = adopt_declarations(variant->metadata());
  needs_layout |= fit_groups_to(*variant);
  needs_layout |= adopt_coarsening(*variant->artifact);
  if (needs_layout) {
    lay_out_groups(variant->metadata());
    // The variant at hand serves if it is what the new facts would ask for, or was compiled for just them.
    if (facts_ != asked && facts_ != variant->artifact->facts) variant = kernel_->get(query());
  }

  check_fit(*variant, command_);
  if (const auto& barriers = kernel_->barriers()) check_barriers(*barriers, command_, *device_);
  find_signals(variant->metadata());
  command_.code = variant->code.get();
  if (variant->reports_faults) command_.arguments.set_token(variant->token);
  return command_;
}

}  // namespace kerjit::runtime
