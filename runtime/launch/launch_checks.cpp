#include "runtime/launch/launch_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/ir/limits.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/messages.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {
namespace {

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(errc code, const ir::metadata& kernel,
                                                   fmt::format_string<Values...> problem,
                                                   Values&&... values) {
  throw kernel_error(code, kernel, fmt::format(problem, std::forward<Values>(values)...));
}

template <class T, class Predicate>
bool on_any_axis(const backend::extents& sizes, const std::array<T, 3>& others, Predicate holds) {
  return holds(sizes[0], others[0]) || holds(sizes[1], others[1]) || holds(sizes[2], others[2]);
}

constexpr auto exceeds = [](std::int64_t size, std::int64_t bound) { return size > bound; };
constexpr auto differs = [](std::int64_t size, std::int64_t other) { return size != other; };
constexpr auto leaves_remainder = [](std::int64_t size, std::int64_t part) {
  return part < 1 || size % part != 0;
};

/// The most items in one launch: rounding up to whole groups must not overflow.
constexpr std::int64_t max_items = std::int64_t{1} << 62;

void check_range(const ir::metadata& kernel, const launch_options& options) {
  std::int64_t items = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t size = options.global_size[axis];
    const std::int64_t offset = options.global_offset[axis];
    if (size < 0 || __builtin_mul_overflow(items, std::max<std::int64_t>(size, 1), &items) ||
        items > max_items) {
      refuse(errc::nd_range, kernel, "the range {} is negative or has more than 2^62 items",
             describe(options.global_size, kernel.rank));
    }
    if (offset < -max_items || offset > max_items - size) {
      refuse(errc::nd_range, kernel, "the global offset {} puts ids beyond 2^62",
             describe(options.global_offset, kernel.rank));
    }
  }
}

void check_clusters(const ir::metadata& kernel, const launch_options& options,
                    const backend::device_limits& device) {
  if (device.max_cluster_size == 0) {
    refuse(errc::feature_not_supported, kernel,
           "cluster_size needs a device with clusters, which {} ({}) is not", device.name,
           device.target.name);
  }
  const auto& [global, local] = std::tie(options.global_size, options.local_size);
  const backend::extents groups{global[0] / local[0], global[1] / local[1], global[2] / local[2]};
  if (on_any_axis(groups, options.cluster_size, leaves_remainder)) {
    refuse(errc::nd_range, kernel, "the cluster size {} does not divide the {} work-groups",
           describe(options.cluster_size, kernel.rank), describe(groups, kernel.rank));
  }
  if (backend::product(options.cluster_size) > device.max_cluster_size) {
    refuse(errc::nd_range, kernel, "the cluster size {} exceeds the device's limit of {} work-groups",
           describe(options.cluster_size, kernel.rank), device.max_cluster_size);
  }
  if (on_any_axis(groups, device.max_groups, exceeds)) {
    refuse(errc::nd_range, kernel, "a launch with clusters can have at most {} work-groups, not {}",
           describe(device.max_groups, kernel.rank), describe(groups, kernel.rank));
  }
}

void check_programs(const ir::metadata& kernel, const launch_options& options,
                    const backend::device_limits& device) {
  if (options.root_sync) refuse(errc::nd_range, kernel, "use_root_sync needs an nd_range, not a range");
  if (backend::product(options.global_size) > ir::limits::tile_programs) {
    refuse(errc::nd_range, kernel, "the range {} has more than the {} programs that a tile kernel can run",
           describe(options.global_size, kernel.rank), ir::limits::tile_programs);
  }
  if (options.has_clusters) check_clusters(kernel, options, device);
  if (kernel.uses.clusters && on_any_axis(options.global_size, device.max_groups, exceeds)) {
    refuse(errc::nd_range, kernel, "with a cluster_sum it can have at most {} programs, not {}",
           describe(device.max_groups, kernel.rank), describe(options.global_size, kernel.rank));
  }
}

bool fits_device(const backend::extents& local_size, const backend::device_limits& device) {
  return !on_any_axis(local_size, device.max_work_item_sizes, exceeds) &&
         backend::product(local_size) <= device.max_work_group_size;
}

[[noreturn]] void refuse_local_memory(const ir::metadata& kernel, long double dynamic_bytes,
                                      std::uint64_t static_bytes, const backend::device_limits& device) {
  refuse(
      errc::memory_allocation, kernel,
      "it needs {:.0f} bytes of work-group memory ({} static, {:.0f} for scratch and local_span arguments), "
      "but the device has {}",
      dynamic_bytes + static_bytes, static_bytes, dynamic_bytes, device.local_memory_bytes);
}

}  // namespace

void check_declarations(const ir::metadata& kernel, const backend::device_limits& device) {
  const std::uint32_t width = kernel.declared.sub_group_size;
  if (width != 0 &&
      std::ranges::find(device.has.sub_group_sizes, width) == device.has.sub_group_sizes.end()) {
    refuse(errc::kernel_not_supported, kernel, "it requires sub-groups of {}, but {} supports only {}", width,
           device.name, fmt::to_string(fmt::join(device.has.sub_group_sizes, ", ")));
  }
  const backend::shape& required = kernel.declared.work_group_size;
  if (required[0] != 0 && !fits_device({required[0], required[1], required[2]}, device)) {
    refuse(errc::kernel_not_supported, kernel,
           "it requires work-groups of {}, but the device allows at most {} and {} items",
           describe(required, kernel.rank), describe(device.max_work_item_sizes, kernel.rank),
           device.max_work_group_size);
  }
}

void check_options(const ir::metadata& kernel, const launch_options& options,
                   const backend::device_limits& device) {
  check_range(kernel, options);
  if (kernel.index == ir::index_kind::tiles) return check_programs(kernel, options, device);
  if (kernel.index == ir::index_kind::range) {
    if (options.has_clusters || options.root_sync) {
      refuse(errc::nd_range, kernel, "cluster_size and use_root_sync need an nd_range, not a range");
    }
    return;
  }
  if (on_any_axis(options.global_size, options.local_size, leaves_remainder)) {
    refuse(errc::nd_range, kernel, "the work-group size {} does not divide the range {}",
           describe(options.local_size, kernel.rank), describe(options.global_size, kernel.rank));
  }
  check_group(kernel, options.local_size, device);
  if (options.has_clusters) check_clusters(kernel, options, device);
  if (options.root_sync && !device.root_sync) {
    refuse(errc::feature_not_supported, kernel, "{} does not support use_root_sync", device.name);
  }
}

void check_group(const ir::metadata& kernel, const backend::extents& local_size,
                 const backend::device_limits& device) {
  const ir::declared_properties& declared = kernel.declared;
  const auto text = [&](const auto& shape) { return describe(shape, kernel.rank); };
  if (declared.work_group_size[0] != 0 && on_any_axis(local_size, declared.work_group_size, differs)) {
    refuse(errc::nd_range, kernel, "the work-group size {} is not its required work_group_size {}",
           text(local_size), text(declared.work_group_size));
  }
  if (declared.max_work_group_size[0] != 0 &&
      on_any_axis(local_size, declared.max_work_group_size, exceeds)) {
    refuse(errc::nd_range, kernel, "the work-group size {} exceeds its max_work_group_size {}",
           text(local_size), text(declared.max_work_group_size));
  }
  if (declared.max_linear_work_group_size != 0 &&
      backend::product(local_size) > declared.max_linear_work_group_size) {
    refuse(errc::nd_range, kernel,
           "the work-group size {} has {} items, more than its max_linear_work_group_size of {}",
           text(local_size), backend::product(local_size), declared.max_linear_work_group_size);
  }
  if (!fits_device(local_size, device)) {
    refuse(errc::nd_range, kernel, "the work-group size {} exceeds the device's limits of {} and {} items",
           text(local_size), text(device.max_work_item_sizes), device.max_work_group_size);
  }
}

void check_memory(const ir::metadata& kernel, std::span<const std::byte> arguments,
                  detail::counted* const* owners, const device_state& device) {
  for (std::size_t n = 0; n < kernel.parameters.size(); ++n) {
    const ir::parameter& parameter = kernel.parameters[n];
    if (!parameter.is_global_memory()) continue;
    if (const allocation* owner = as_allocation(owners[n]);
        owner != nullptr && !owner->is_reachable_from(device)) {
      refuse(errc::kernel_argument, kernel,
             "argument {} is memory of another device ({}) than the queue's ({})", n + 1,
             owner->device().limits().name, device.limits().name);
    }
    const auto [address, size] = read_argument<ir::span_argument>(arguments, parameter);
    if ((address & (parameter.element_alignment - 1)) != 0) {
      refuse(errc::kernel_argument, kernel,
             "argument {} is at {:#x}, but its elements need an alignment of {}", n + 1, address,
             parameter.element_alignment);
    }
    if (address == 0 && size != 0) {
      refuse(errc::kernel_argument, kernel, "argument {} is a view of {} elements at a null pointer", n + 1,
             size);
    }
  }
}

void check_local_spans(const ir::metadata& kernel, std::span<const std::byte> arguments) {
  for (std::size_t n = 0; n < kernel.parameters.size(); ++n) {
    const ir::parameter& parameter = kernel.parameters[n];
    if (parameter.kind != ir::parameter_kind::local_span) continue;
    if (kernel.index != ir::index_kind::nd_range) {
      refuse(errc::kernel_argument, kernel,
             "argument {} is a local_span, which needs an nd_range, not a range", n + 1);
    }
    const std::int64_t count = read_argument<ir::local_span_argument>(arguments, parameter).size;
    if (count < 0) refuse(errc::kernel_argument, kernel, "argument {} is a local_count of {}", n + 1, count);
  }
}

std::uint32_t check_local_bytes(const ir::metadata& kernel, argument_block::wide_size dynamic_bytes,
                                const backend::device_limits& device) {
  if (dynamic_bytes > device.local_memory_bytes)
    refuse_local_memory(kernel, static_cast<long double>(dynamic_bytes), kernel.static_local_bytes, device);
  return static_cast<std::uint32_t>(dynamic_bytes);
}

void check_needs(const loaded_variant& variant, const launch_options& options, std::uint32_t local_bytes,
                 const backend::device_limits& device) {
  const ir::metadata& kernel = variant.metadata();
  if (kernel.uses.scratch && !options.has_scratch) {
    refuse(errc::memory_allocation, kernel,
           "it uses scratch memory, but the launch has no work_group_scratch_size");
  }
  if (variant.static_local_bytes + local_bytes > device.local_memory_bytes) {
    refuse_local_memory(kernel, local_bytes, variant.static_local_bytes, device);
  }
  if (kernel.index == ir::index_kind::tiles && kernel.uses.clusters && !kernel.tiling.in_pairs &&
      !options.has_clusters)
    refuse(errc::invalid, kernel, "it has a cluster_sum, but the launch has no cluster_size");
  if (kernel.uses.root_barrier && !options.root_sync) {
    refuse(errc::invalid, kernel, "it uses the root group's barrier, but the launch has no use_root_sync");
  }
}

void check_fit(const loaded_variant& variant, const backend::launch_command& launch) {
  const ir::metadata& kernel = variant.metadata();
  if (backend::product(launch.local_size) > variant.max_work_group_size) {
    refuse(errc::nd_range, kernel,
           "with {} registers per item its work-groups can have {} items, not {}; declare "
           "max_linear_work_group_size "
           "to make the compiler use fewer",
           variant.artifact->usage.registers, variant.max_work_group_size,
           describe(launch.local_size, kernel.rank));
  }
  if (!launch.root_sync && launch.cluster[0] == 0) return;
  const std::uint64_t resident =
      variant.code->max_resident_groups(launch.local_size, launch.cluster, launch.local_bytes);
  if (launch.root_sync && backend::product(launch.groups) > resident) {
    refuse(errc::nd_range, kernel, "use_root_sync allows at most {} work-groups of {}, not {}", resident,
           describe(launch.local_size, kernel.rank), backend::product(launch.groups));
  }
  if (resident == 0) {
    refuse(errc::nd_range, kernel, "the device has no room for a cluster of {} work-groups of {}",
           describe(launch.cluster, kernel.rank), describe(launch.local_size, kernel.rank));
  }
}

}  // namespace kerjit::runtime
