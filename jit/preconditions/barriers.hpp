// Refuses a launch in which only some of the items that have not returned would come to a collective.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <vector>

#include "jit/preconditions/attendance.hpp"

namespace kerjit::jit {

/// Thread-safe. Both checks throw errc::kernel_not_supported, naming two items that differ. Repeating a
/// recent one is quick, and allocates nothing.
class barrier_check {
 public:
  /// Whether the kernel has a barrier, a shuffle or a vote that may be missed.
  static bool is_needed_for(const ir::function& kernel);

  explicit barrier_check(const ir::function& kernel);

  /// Follows every item of a work-group, as far as local ids alone decide its path.
  void check_shape(const std::array<std::uint32_t, 3>& local_size) const;
  /// Follows a few items, knowing the arguments too. Where two differ, it looks for the boundary between
  /// them.
  void check_launch(const launch_shape& launch) const;

 private:
  /// Runs `check` unless a launch that was the same in all that matters has passed lately.
  void unless_approved(const launch_shape& launch, const std::invocable auto& check) const;

  outline kernel_;
  std::vector<ir::integer_argument> deciding_arguments_;
  mutable std::array<std::atomic<std::uint64_t>, 64> approved_{};
};

}  // namespace kerjit::jit
