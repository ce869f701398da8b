// KERJIT_LOG, KERJIT_TRACE and NVTX for launches and copies: a device that stands before the real one, so
// that without them the launch path has not even a branch to take.
#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"
#include "support/event_log.hpp"

namespace kerjit::backend::profiling {

/// Returns the device itself if nothing is to be profiled. The settings and the event log outlive the result.
std::unique_ptr<device> wrap(std::unique_ptr<device> real, const support::settings& configuration,
                             const support::event_log& out);

}  // namespace kerjit::backend::profiling
