// The first half of a plan: what each tile needs, whatever room there is.
#pragma once

#include "jit/passes/tiles/gpu/plan.hpp"

namespace kerjit::jit::tiles::gpu {

/// Each is given up in turn when work-group memory is short.
struct luxuries {
  bool prefetches_all = true;  ///< The producer also makes the loads in loops that no product reads.
  bool staged_stores = true;
  bool producer = true;
  bool shared_left_operands = true;
};

/// Fills in `of` and `maps`, but for offsets. A load that the producer makes has one stage.
plan choose_residences(const survey& kernel, luxuries wanted);

/// Finds the loads that two groups can share. Both make each of those equally often, whatever their programs.
void pair_loads(const survey& kernel, plan& chosen);

}  // namespace kerjit::jit::tiles::gpu
