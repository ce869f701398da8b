// The second half of a plan: sharing out a compute unit's threads, registers and work-group memory.
#pragma once

#include "jit/passes/tiles/gpu/plan.hpp"

namespace kerjit::jit::tiles::gpu {

/// Throws errc::kernel_not_supported if no plan fits the device.
plan make_plan(const survey& kernel);

}  // namespace kerjit::jit::tiles::gpu
