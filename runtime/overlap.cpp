#include "runtime/overlap.hpp"

#include <utility>

#include "runtime/argument_block.hpp"

namespace kerjit::runtime {

// A grid of several waves gains nothing, as its last wave releases its successor anyway, and each of its
// groups would pay for the trigger.
bool overlap_planner::early_release_pays(const backend::launch_command& launch) const {
  constexpr std::uint64_t groups_per_unit = 8;
  constexpr std::uint64_t items_per_unit = 2048;
  const std::uint64_t groups = backend::product(launch.groups);
  return !launch.root_sync && groups <= groups_per_unit * compute_units_ &&
         groups * backend::product(launch.local_size) <= items_per_unit * compute_units_;
}

void overlap_planner::plan(backend::launch_command& launch, const ir::metadata& kernel, bool independent) {
  list_accesses(kernel, launch.arguments, current_);
  launch.overlaps = follows_launch_ && !launch.root_sync && older_.has_room_for(previous_.size());
  std::uint32_t mask = 0;
  if (!launch.overlaps) {
    older_.clear();
  } else if (independent) {
    mask = older_.hazards(current_);
    older_.add(previous_);
  } else {
    older_.add(previous_);
    mask = older_.hazards(current_);
  }
  std::swap(previous_, current_);
  follows_launch_ = !launch.root_sync;

  // Releasing before a wait would fill the device with groups that can only wait in turn.
  const std::uint16_t when = mask == 0 ? ir::release_at_start : ir::release_after_wait;
  ir::launch_values& values = values_in(launch.arguments);
  values.wait_mask = mask;
  values.release_early = early_release_pays(launch) ? when : 0;
}

void overlap_planner::plan_among_strangers(backend::launch_command& launch) {
  launch.overlaps = std::exchange(follows_launch_, !launch.root_sync) && !launch.root_sync;
  ir::launch_values& values = values_in(launch.arguments);
  values.wait_mask = ~std::uint32_t{0};
  values.release_early = 0;
}

}  // namespace kerjit::runtime
