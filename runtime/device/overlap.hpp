// Decides how far each launch may run ahead of those before it, so that results equal serial execution.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/metadata.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/backend/footprint.hpp"

namespace kerjit::runtime {

/// Follows one stream. A launch is in flight from the last full ordering point on, whatever the clock says.
class overlap_planner {
 public:
  explicit overlap_planner(const backend::device_limits& device) : compute_units_{device.compute_units} {}

  /// Sets the launch's `overlaps`, and returns the rest. `independent` is the user's promise about the launch
  /// before.
  [[nodiscard]] launch_ordering plan(backend::launch_command& launch, const ir::metadata& kernel,
                                     bool independent);

  /// The same on a stream where other code's work may come before and after.
  [[nodiscard]] launch_ordering plan_among_strangers(backend::launch_command& launch);

  /// Whether a kernel that first waits for its predecessor may start early.
  [[nodiscard]] bool follows_launch() const { return follows_launch_; }

  /// Something other than a launch was given to the stream: the next launch is fully ordered.
  void interrupt() { follows_launch_ = false; }

 private:
  static constexpr std::size_t tracked_ranges = 512;

  /// An `ir::early_release`, or 0.
  [[nodiscard]] std::uint16_t release_for(const backend::launch_command& launch, const ir::metadata& kernel,
                                          bool waits) const;

  std::uint32_t compute_units_;
  bool follows_launch_ = false;
  bool follows_listener_ = false;
  footprint older_{tracked_ranges};
  std::vector<memory_access> previous_;
  std::vector<memory_access> current_;
};

}  // namespace kerjit::runtime
