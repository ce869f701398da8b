// The back ends whose devices the runtime looks for. Nothing else outside their folders names one.
#pragma once

#include <span>
#include <string_view>

#include "runtime/backend/backend.hpp"
#include "support/settings.hpp"

namespace kerjit::runtime {

struct back_end {
  jit::backend which;            ///< Its name selects its first device.
  std::string_view alias;        ///< So does this, unless it is empty.
  std::string_view requirement;  ///< Of a device. With one, "name:N" selects the Nth.
  /// Throws errc::feature_not_supported, naming what was looked for, if it finds none. Null if the build
  /// leaves the back end out.
  backend::device_list (*find_devices)(const support::settings&);
  /// Answers a `jit::driver_query` before the driver has started; 0 if there is no driver. Null unless
  /// finding the devices is slow.
  int (*driver_version)() = nullptr;
};

/// The best first.
std::span<const back_end> back_ends();

}  // namespace kerjit::runtime
