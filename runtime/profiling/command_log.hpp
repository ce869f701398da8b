// Puts a device's commands into words.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "runtime/backend/backend.hpp"
#include "support/event_log.hpp"

namespace kerjit::backend::observed {

struct description {
  std::string_view category;
  std::string name;
  std::string details;
};

/// Thread-safe.
class narrator {
 public:
  narrator(const device_limits& device, const jit::settings& configuration, const jit::journal& out)
      : device_{device}, configuration_{configuration}, out_{out} {}

  /// The artifact outlives the function's last launch.
  void introduce(const function& code, const jit::artifact& variant);

  /// Also logs the launch, unless one just like it has been logged.
  description describe(const launch_command& launch);
  static description describe(const copy_command& copy);
  static description describe(const fill_command& fill);

 private:
  [[nodiscard]] std::string describe_overlap(const launch_command& launch, const ir::metadata& kernel) const;

  const device_limits& device_;
  const jit::settings& configuration_;
  const jit::journal& out_;
  std::mutex mutex_;
  std::unordered_map<const function*, const jit::artifact*> variants_;
  std::unordered_set<std::string> logged_;
};

}  // namespace kerjit::backend::observed
