#include "runtime/launch/launch_plan.hpp"

#include <new>

#include "dsl/ir/reach.hpp"
#include "jit/checks/checks.hpp"
#include "jit/preconditions/barriers.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/launch/group_size.hpp"
#include "runtime/launch/launch_checks.hpp"
#include "runtime/memory/allocation.hpp"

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

jit::launch_facts general_facts(const backend::shape& local_size, const backend::device_limits& device) {
  jit::launch_facts facts;
  if (device.fixes_local_size) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      facts.local_size[axis] = static_cast<std::uint16_t>(local_size[axis]);
  }
  return facts;
}

launch_plan::launch_plan(device_state& device, kernel_state& kernel, const launch_options& options,
                         std::byte* block, detail::counted* const* owners)
    : device_{&device},
      kernel_{&kernel},
      options_{options},
      range_group_size_{
          hinted(options, device.limits().range_work_group_size, device.limits().max_work_group_size)} {
  const ir::metadata& metadata = kernel.metadata();
  const backend::device_limits& limits = device.limits();
  command_.arguments = {block, metadata.argument_bytes};
  check_declarations(metadata, limits);
  check_options(metadata, options, limits);
  check_memory(metadata, command_.arguments, owners, device);
  command_.local_bytes = place_local_memory(metadata, options.scratch_bytes, command_.arguments, limits);
  if (is_empty()) return;

  survey_memory(metadata, owners);
  new (block) ir::launch_values{.global_size = options.global_size,
                                .global_offset = options.global_offset,
                                .scratch_bytes = static_cast<std::uint32_t>(options.scratch_bytes)};
  command_.root_sync = options.root_sync;
  command_.any_group_order = options.any_group_order;
  command_.is_brief = options.is_brief;
  if (options.has_clusters) command_.cluster = backend::narrow(options.cluster_size);
  // The limit that `max_work_groups` gave must hold for any arguments, so it and the launch share one
  // variant.
  if (!options.root_sync) facts_ = jit::choose_facts(kernel.canonical(), limits.target, command_.arguments);
  lay_out_groups(metadata);
}

bool launch_plan::is_foreign_host_memory(const ir::parameter& parameter) const {
  if (!(parameter.read || parameter.written) || !device_->overlaps() || options_.root_sync) return false;
  const auto [address, size] = read_argument<ir::span_argument>(command_.arguments, parameter);
  return size != 0 && device_->backend().is_on_host(address);
}

void launch_plan::survey_memory(const ir::metadata& metadata, detail::counted* const* owners) {
  for (std::size_t n = 0; n < metadata.parameters.size(); ++n) {
    const ir::parameter& parameter = metadata.parameters[n];
    allocation* const owner = as_allocation(owners[n]);
    if (parameter.kind == ir::parameter_kind::pointer) {
      write_argument(
          command_.arguments, parameter,
          ir::with_reach(read_argument<ir::span_argument>(command_.arguments, parameter),
                         parameter.element_bytes, owner != nullptr ? owner->extent() : ir::byte_range{}));
    }
    // Nothing can be told through no memory, which is what an algorithm of one group gets for its counters.
    if (metadata.uses.atomics && parameter.kind == ir::parameter_kind::span &&
        read_argument<ir::span_argument>(command_.arguments, parameter).size == 0)
      private_mask_ |= ir::wait_bit(n) & ~ir::unknown_memory_wait_bit;
    if (owner == nullptr) {
      if (is_foreign_host_memory(parameter)) pinned_mask_ |= ir::wait_bit(n);
      continue;
    }
    if (metadata.uses.atomics && !owner->is_pinned() && !owner->has_guests())
      unshared_mask_ |= ir::wait_bit(n) & ~ir::unknown_memory_wait_bit;
    if (owner->is_private()) private_mask_ |= ir::wait_bit(n) & ~ir::unknown_memory_wait_bit;
    if (owner->is_pinned() && (parameter.read || parameter.written)) pinned_mask_ |= ir::wait_bit(n);
  }
}

void launch_plan::find_signals(const ir::metadata& variant) {
  command_.signal_mask = ((variant.signals.sent | variant.signals.received) & ~private_mask_) | pinned_mask_;
  command_.may_spin = (variant.signals.polled & ~(private_mask_ | unshared_mask_)) != 0;
  command_.uses_pinned = pinned_mask_ != 0;
  command_.listens = (variant.signals.received & ~private_mask_) != 0;
}

void launch_plan::lay_out_groups(const ir::metadata& metadata) {
  const backend::device_limits& limits = device_->limits();
  backend::extents threads = options_.global_size;
  if (metadata.index == ir::index_kind::range) {
    threads[0] = jit::threads_needed(kernel_->canonical(), facts_, values_in(command_.arguments));
    command_.local_size = shape_group(threads, range_group_size_, metadata, limits);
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

backend::launch_command& launch_plan::bind(variant_pointer& variant) {
  const backend::device_limits& limits = device_->limits();
  check_needs(*variant, options_, command_.local_bytes, limits);
  const ir::metadata& metadata = variant->metadata();
  const bool is_redeclared = metadata.declared != kernel_->metadata().declared;
  if (is_redeclared) check_declarations(metadata, limits);

  const jit::launch_facts asked = facts_;
  bool needs_layout = is_redeclared;
  if (metadata.index == ir::index_kind::range) {
    const std::uint32_t preferred =
        hinted(options_, std::max(1U, preferred_group_size(*variant, command_.local_bytes, limits)),
               variant->max_work_group_size);
    needs_layout |= std::exchange(range_group_size_, preferred) != preferred;
  } else {
    if (is_redeclared) check_group(metadata, options_.local_size, limits);
    // A faster variant may need more registers than the one that `info` described.
    if (backend::product(command_.local_size) > variant->max_work_group_size) {
      facts_ = {};
      needs_layout = true;
    }
  }
  if (variant->artifact->facts.coarsening != facts_.coarsening) {
    facts_.coarsening = variant->artifact->facts.coarsening;
    values_in(command_.arguments).skew = 0;
    needs_layout = true;
  }
  if (needs_layout) {
    lay_out_groups(metadata);
    if (facts_ != asked && facts_ != variant->artifact->facts) variant = kernel_->get(query());
  }

  check_fit(*variant, command_);
  if (const auto& barriers = kernel_->barriers()) check_barriers(*barriers, command_, *device_);
  find_signals(variant->metadata());
  command_.code = variant->code.get();
  if (variant->reports_faults) values_in(command_.arguments).kernel_token = variant->token;
  return command_;
}

}  // namespace kerjit::runtime
