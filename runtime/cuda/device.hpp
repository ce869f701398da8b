// The CUDA back end's entry point.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/cuda/driver.hpp"
#include "support/settings.hpp"

namespace kerjit::backend::cuda {

/// Creates no context. Throws errc::feature_not_supported if the driver shows no device that kerjit supports;
/// as `unusable_devices`, unless there is none at all.
device_list open_all(const driver& api);

/// Likewise, with the driver in `library`. If that is missing or too old, `device_file` tells whether there
/// is a GPU.
device_list open_all(const std::string& library, const std::filesystem::path& device_file);

/// Likewise, with the driver that is installed.
device_list find_devices(const support::settings& configuration);

/// Without starting it. 0 if there is none that kerjit can use.
int installed_driver_version();

}  // namespace kerjit::backend::cuda
