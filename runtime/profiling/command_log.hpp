// Puts a device's commands into words.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/backend/backend.hpp"
#include "support/bounded_cache.hpp"
#include "support/event_log.hpp"

namespace kerjit::backend::profiling {

struct description {
  std::string_view category;
  std::string name;
  std::string details;
};

/// Thread-safe.
class command_log {
 public:
  command_log(const device_limits& device, const support::settings& configuration,
              const support::event_log& out)
      : device_{device}, configuration_{configuration}, out_{out} {}

  /// The artifact outlives the function's last launch.
  void introduce(const function& code, const jit::artifact& variant);

  /// Also logs the launch, unless one just like it has been logged.
  description describe(const launch_command& launch);
  static description describe(const copy_command& copy);
  static description describe(const fill_command& fill);

  /// Of a graph or a loop.
  description describe(std::string name, std::span<const command> commands);

 private:
  /// Past this many different launches, the log may repeat itself.
  static constexpr std::size_t remembered_lines = 4096;

  [[nodiscard]] std::string describe_overlap(const launch_command& launch, const ir::metadata& kernel) const;

  const device_limits& device_;
  const support::settings& configuration_;
  const support::event_log& out_;
  std::mutex mutex_;
  std::unordered_map<const function*, const jit::artifact*> variants_;
  support::bounded_cache<std::string> logged_{{remembered_lines}};
};

}  // namespace kerjit::backend::profiling
