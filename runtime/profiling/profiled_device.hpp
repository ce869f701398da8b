// KERJIT_LOG, KERJIT_TRACE and NVTX for launches and copies: a device that stands before the real one, so
// that without them the launch path has not even a branch to take.
#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"

namespace kerjit::backend::observed {

/// Returns the device itself if nothing is to be observed. The settings and the journal outlive the result.
std::unique_ptr<device> wrap(std::unique_ptr<device> real, const jit::settings& configuration,
                             const jit::journal& out);

}  // namespace kerjit::backend::observed
