// The host's cores as a device.
#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"
#include "support/settings.hpp"

namespace kerjit::backend::cpu {

/// Uses the cores that the calling thread's affinity allows. Loads no LLVM and starts no thread.
device_list find_devices(const support::settings& configuration);

}  // namespace kerjit::backend::cpu
