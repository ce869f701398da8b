#include "runtime/device/overlap.hpp"

#include <algorithm>
#include <utility>

namespace kerjit::runtime {
namespace {

bool stands_alone(const backend::launch_command& launch) { return launch.root_sync || launch.uses_pinned; }

}  // namespace

std::uint16_t overlap_planner::release_for(const backend::launch_command& launch, const ir::metadata& kernel,
                                           bool waits) const {
  constexpr std::uint64_t groups_per_unit = 8;
  constexpr std::uint64_t items_per_unit = 2048;
  constexpr std::uint64_t long_group_bytes = 8 << 10;
  if (stands_alone(launch)) return 0;
  // A successor's groups hold their places until this launch is over, and keep other queues out of them.
  if (!launch.is_brief && !ir::is_brief(kernel, launch.arguments)) return 0;
  const std::uint64_t groups = backend::product(launch.groups);
  const bool is_one_wave = groups <= groups_per_unit * compute_units_ &&
                           groups * backend::product(launch.local_size) <= items_per_unit * compute_units_;
  // Each group pays for the trigger, which shows if there are many and each has little to do.
  const auto keeps_groups_busy = [&](const memory_access& each) {
    return each.is_bounded() && each.end - each.begin >= groups * long_group_bytes;
  };
  if (!is_one_wave && std::ranges::none_of(current_, keeps_groups_busy)) return 0;
  // A larger grid that released before its wait would fill the device with groups that can only wait in turn.
  return waits && groups > compute_units_ ? ir::release_after_wait : ir::release_at_start;
}

launch_ordering overlap_planner::plan(backend::launch_command& launch, const ir::metadata& kernel,
                                      bool independent) {
  list_accesses(kernel, launch.arguments, current_);
  launch.overlaps = follows_launch_ && !stands_alone(launch) && (independent || !follows_listener_) &&
                    older_.has_room_for(previous_.size());
  std::uint32_t mask = 0;
  if (!launch.overlaps) {
    older_.clear();
  } else if (independent) {
    mask = older_.hazards(current_) | (older_.is_empty() ? 0 : launch.signal_mask);
    older_.add(previous_);
  } else {
    older_.add(previous_);
    mask = older_.hazards(current_) | launch.signal_mask;
  }
  follows_launch_ = !stands_alone(launch) && !(launch.overlaps && follows_listener_);
  follows_listener_ = launch.listens;

  const launch_ordering order{mask, release_for(launch, kernel, mask != 0)};
  std::swap(previous_, current_);
  return order;
}

launch_ordering overlap_planner::plan_among_strangers(backend::launch_command& launch) {
  launch.overlaps = std::exchange(follows_launch_, !stands_alone(launch)) && !stands_alone(launch);
  return {.wait_mask = ~std::uint32_t{0}};
}

}  // namespace kerjit::runtime
