#include "runtime/cpu/launch.hpp"

#include <xmmintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/cpu/checks/group_numbering.hpp"
#include "support/default_arithmetic.hpp"

namespace kerjit::backend::cpu {
namespace {

/// All the groups of a launch with a root barrier hold their memory and a stack at once.
constexpr std::uint64_t most_resident_groups = 256;
constexpr std::uint64_t most_resident_bytes = std::uint64_t{4} << 30;
/// A kernel that spills more than this gets a stack of its own: the thread's may be small.
constexpr std::size_t largest_shared_frame_bytes = 32UL << 10;
/// Keeps one thread's prefetcher away from the next thread's memory.
constexpr std::size_t page_bytes = 4096;

extents position_in(const extents& sizes, std::uint64_t index) {
  const auto n = static_cast<std::int64_t>(index);
  return {n % sizes[0], n / sizes[0] % sizes[1], n / sizes[0] / sizes[1]};
}

double items_of(const launch_command& launch) {
  return static_cast<double>(product(launch.groups)) * static_cast<double>(product(launch.local_size));
}

/// Supposes that each item touches one element of each array, or up to four of an mdspan that is so much
/// larger than the range.
std::int64_t bytes_per_item(const ir::metadata& kernel, const launch_command& launch) {
  std::int64_t bytes = 0;
  for (const ir::parameter& each : kernel.parameters) {
    double elements = each.read || each.written ? 1 : 0;
    if (each.kind == ir::parameter_kind::mdspan && kernel.index == ir::index_kind::range) {
      const auto size = runtime::read_argument<ir::span_argument>(launch.arguments, each).size;
      elements *= std::clamp(static_cast<double>(size) / items_of(launch), 1.0, 4.0);
    }
    bytes += static_cast<std::int64_t>(elements * each.element_bytes);
  }
  return std::max<std::int64_t>(bytes, 1);
}

/// More than these cores have on most processors. What the system reports is often the whole socket's.
std::int64_t cache_bytes(std::uint32_t cores) { return (32 + (std::int64_t{8} * cores)) << 20; }

/// Groups can signal each other only by atomics, on memory that is both read and written.
bool may_wait_for_others(const ir::metadata& kernel) {
  const auto is_exchanged = [](const ir::parameter& each) { return each.read && each.written; };
  return kernel.uses.atomics && (kernel.uses.reads_unknown || kernel.uses.writes_unknown ||
                                 std::ranges::any_of(kernel.parameters, is_exchanged));
}

class launch_run {
 public:
  launch_run(const launch_command& launch, work_queue& queue, launch_memory& space)
      : launch_{launch},
        code_{static_cast<const kernel_function&>(*launch.code)},
        arguments_{launch.arguments.data()},
        queue_{queue},
        space_{space},
        group_bytes_{code_.group_bytes(launch.local_bytes)} {
    place_.group_count = launch.groups;
    place_.most_cached_items = cache_bytes(cores()) / bytes_per_item(code_.artifact.metadata, launch);
    place_.streams = items_of(launch) > static_cast<double>(place_.most_cached_items);
    place_.peer_stride_bytes = static_cast<std::int64_t>(group_bytes_);
    place_.print = ir::print_line;
    place_.barrier = [](const jit::cpu::group_context* /*self*/, std::int32_t /*scope*/) {};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      cluster_[axis] = place_.cluster_size[axis] =
          static_cast<std::int32_t>(std::max(launch.cluster[axis], 1U));
      clusters_[axis] = launch.groups[axis] / cluster_[axis];
    }
  }

  void run() {
    const ir::used_features& uses = code_.artifact.metadata.uses;
    const loop_order order = !launch_.any_group_order && may_wait_for_others(code_.artifact.metadata)
                                 ? loop_order::ascending
                                 : loop_order::any;
    if (uses.root_barrier) {
      run_together();
    } else if ((uses.clusters && product(cluster_) > 1) || frame_bytes() > largest_shared_frame_bytes) {
      reserve(queue_.seats() * product(cluster_), true);
      share_out(product(clusters_), order,
                [this](std::uint64_t begin, std::uint64_t end, std::uint32_t seat) {
                  for (std::uint64_t n = begin; n < end; ++n) advance(seat, n, true);
                });
    } else {
      reserve(queue_.seats(), false);
      const auto run_some = [this](auto... batch) {
        space_.checks ? run_checked(batch...) : run_groups(batch...);
      };
      if (is_brief(launch_)) {
        run_some(0, product(place_.group_count), 0);
      } else if (const std::uint64_t count = bands(); count > 1 && order == loop_order::any) {
        share_out_bands(count, run_some);
      } else {
        share_out(product(place_.group_count), order, run_some);
      }
    }
    space_.memory.release_if_large();
    if (space_.checks) space_.checks->end_launch();
  }

 private:
  [[nodiscard]] std::size_t frame_bytes() const { return code_.artifact.usage.stack_bytes; }

  [[nodiscard]] std::uint32_t cores() const { return queue_.seats() - 1; }

  /// How many neighbouring groups stay on one thread.
  [[nodiscard]] std::uint64_t run_length() const {
    if (launch_.has_reducers) return std::uint64_t{1} << launch_.run_bits;
    if (!code_.artifact.usage.joins_groups) return 1;
    // As many runs for each core, of up to so many items.
    constexpr double longest_run_items = 1 << 16;
    const auto runs =
        cores() * static_cast<std::uint64_t>(std::ceil(items_of(launch_) / longest_run_items / cores()));
    return ir::divide_up(product(launch_.groups), runs);
  }

  [[nodiscard]] bool has_no_runs(std::uint64_t run) const { return run == 1 && !launch_.has_reducers; }

  /// The body gets one run at a time, as a kernel that sweeps adds all that it is given to the first group's
  /// partial results.
  template <class Body>
  void by_runs(std::uint64_t begin, std::uint64_t end, std::uint64_t run, std::uint32_t seat,
               const Body& body) const {
    if (has_no_runs(run)) return body(begin, end, seat);
    for (; begin < end; begin += run) body(begin, std::min(begin + run, end), seat);
  }

  template <class Body>
  void share_out(std::uint64_t count, loop_order order, const Body& body) {
    const std::uint64_t run = run_length();
    if (has_no_runs(run)) return queue_.parallel_for(count, order, body);
    queue_.parallel_for(ir::divide_up(count, run), order,
                        [&](std::uint64_t begin, std::uint64_t end, std::uint32_t seat) {
                          by_runs(begin * run, std::min(end * run, count), run, seat, body);
                        });
  }

  /// Into which the planes of a range are cut. A stencil reads a plane again for each of the next few, so
  /// their bands should fit in the second-level cache.
  [[nodiscard]] std::uint64_t bands() const {
    constexpr double band_bytes = 1 << 19;
    constexpr std::int64_t fewest_rows = 32;
    const ir::metadata& kernel = code_.artifact.metadata;
    const auto [across, down, planes] = launch_.groups;
    if (kernel.index != ir::index_kind::range || planes == 1 || space_.checks) return 1;
    const double plane_bytes = items_of(launch_) / static_cast<double>(planes) *
                               static_cast<double>(bytes_per_item(kernel, launch_));
    return std::min(static_cast<std::int64_t>(plane_bytes / band_bytes), down / fewest_rows);
  }

  /// Takes one band through all the planes, and then the next.
  template <class Body>
  void share_out_bands(std::uint64_t count, const Body& body) {
    const std::uint64_t planes = launch_.groups[2];
    const std::uint64_t run = run_length();
    const auto start_of = [&](std::uint64_t plane, std::uint64_t band) {
      const std::uint64_t row = (plane * launch_.groups[1]) + (band * launch_.groups[1] / count);
      return std::min(ir::round_up(row * launch_.groups[0], run), product(launch_.groups));
    };
    queue_.parallel_for(count * planes, loop_order::any,
                        [&](std::uint64_t begin, std::uint64_t end, std::uint32_t seat) {
                          for (std::uint64_t n = begin; n < end; ++n)
                            by_runs(start_of(n % planes, n / planes), start_of(n % planes, (n / planes) + 1),
                                    run, seat, body);
                        });
  }

  void reserve(std::size_t groups, bool with_stacks) {
    space_.memory.reserve(groups * group_bytes_);
    if (with_stacks && frame_bytes() > space_.frame_bytes) {
      space_.coroutines.clear();
      space_.frame_bytes = std::bit_ceil(std::max(frame_bytes(), largest_shared_frame_bytes));
    }
    while (with_stacks && space_.coroutines.size() < groups)
      space_.coroutines.emplace_back(space_.frame_bytes);
    if (space_.checks)
      space_.checks->begin_launch(
          launch_, code_.artifact,
          {space_.memory.data(), group_bytes_, groups, with_stacks ? cluster_ : extents{1, 1, 1}});
  }

  [[nodiscard]] group_coroutine::call call_in(std::size_t slot) const {
    std::byte* memory = space_.memory.data() + (slot * group_bytes_);
    return {code_.entry, arguments_, memory, memory + code_.artifact.usage.launcher_bytes};
  }

  void run_groups(std::uint64_t begin, std::uint64_t end, std::uint32_t seat) const {
    const support::default_arithmetic mode;
    const group_coroutine::call kernel = call_in(seat);
    jit::cpu::group_context place = place_;
    auto& [x, y, z] = place.group_id = position_in(place.group_count, begin);
    for (auto left = static_cast<std::int64_t>(end - begin); left > 0; x = 0) {
      const std::int64_t count = std::min(left, place.group_count[0] - x);
      kernel.entry(kernel.arguments, &place, kernel.memory, kernel.dynamic_memory, count);
      left -= count;
      if (++y == place.group_count[1]) {
        y = 0;
        ++z;
      }
    }
    if (place.streams) _mm_sfence();
  }

  void run_checked(std::uint64_t begin, std::uint64_t end, std::uint32_t seat) const {
    const support::default_arithmetic mode;
    const group_coroutine::call kernel = call_in(seat);
    jit::cpu::group_context place = place_;
    place.streams = false;
    for (std::uint64_t group = begin; group < end; ++group) {
      place.group_id = position_in(place.group_count, group);
      space_.checks->begin_group(seat, place);
      kernel.entry(kernel.arguments, &place, kernel.memory, kernel.dynamic_memory, 1);
    }
    if (begin < end) space_.checks->end_cluster(seat);
  }

  /// Each step takes every cluster to the next root barrier.
  void run_together() {
    const std::uint64_t groups = product(place_.group_count);
    reserve(groups, true);
    const auto waits = [](const group_coroutine& group) { return group.waits_at().has_value(); };
    const auto first = space_.coroutines.begin();
    for (bool starts = true; starts || std::any_of(first, first + static_cast<std::ptrdiff_t>(groups), waits);
         starts = false) {
      queue_.parallel_for(product(clusters_), loop_order::any,
                          [&](std::uint64_t begin, std::uint64_t end, std::uint32_t /*seat*/) {
                            for (std::uint64_t n = begin; n < end; ++n) advance(n, n, starts);
                          });
    }
  }

  void start_group(std::size_t slot, std::uint64_t cluster, std::size_t rank) const {
    jit::cpu::group_context place = place_;
    place.streams = false;
    place.cluster_rank = static_cast<std::int32_t>(rank);
    place.group_id = group_numbering{launch_.groups, cluster_}.id_of((cluster * product(cluster_)) + rank);
    if (space_.checks) space_.checks->begin_group(slot, place);
    space_.coroutines[slot].prepare(call_in(slot), place);
  }

  /// Runs a cluster's groups in turn until each has ended or waits at the root barrier.
  void advance(std::size_t home, std::uint64_t cluster, bool starts) const {
    const support::default_arithmetic mode;
    const std::size_t size = product(cluster_);
    for (std::size_t rank = 0; starts && rank < size; ++rank)
      start_group((home * size) + rank, cluster, rank);
    for (bool first_round = true, any_waits = true; any_waits; first_round = false) {
      any_waits = false;
      for (std::size_t rank = 0; rank < size; ++rank) {
        group_coroutine& group = space_.coroutines[(home * size) + rank];
        if (group.waits_at() == memory_scope::cluster || (first_round && group.waits_at())) group.resume();
        any_waits = any_waits || group.waits_at() == memory_scope::cluster;
      }
    }
    if (space_.checks && !space_.coroutines[home * size].waits_at()) space_.checks->end_cluster(home * size);
  }

  const launch_command& launch_;
  const kernel_function& code_;
  const std::byte* arguments_;
  work_queue& queue_;
  launch_memory& space_;
  std::size_t group_bytes_;
  jit::cpu::group_context place_;
  extents cluster_{};
  extents clusters_{};
};

}  // namespace

std::size_t kernel_function::group_bytes(std::uint32_t local_bytes) const {
  return ir::round_up(artifact.usage.launcher_bytes + local_bytes, page_bytes);
}

std::uint64_t kernel_function::max_resident_groups(shape /*local_size*/, shape /*cluster*/,
                                                   std::uint32_t local_bytes) const {
  return std::min(most_resident_groups, most_resident_bytes / std::max(group_bytes(local_bytes), page_bytes));
}

bool is_brief(const launch_command& launch) {
  constexpr double most_weight = 1 << 18;
  const jit::artifact& kernel = static_cast<const kernel_function&>(*launch.code).artifact;
  const bool needs_own_stacks = kernel.metadata.uses.root_barrier || kernel.metadata.uses.clusters ||
                                kernel.usage.stack_bytes > largest_shared_frame_bytes;
  if (needs_own_stacks) return false;
  if (kernel.usage.item_weight == 0) return launch.is_brief;
  return static_cast<double>(product(launch.groups)) *
             static_cast<double>(product(launch.local_size) * kernel.usage.item_weight) <=
         most_weight;
}

void run_launch(const launch_command& launch, work_queue& queue, launch_memory& space) {
  launch_run{launch, queue, space}.run();
}

}  // namespace kerjit::backend::cpu
