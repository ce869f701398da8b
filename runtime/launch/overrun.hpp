// Launches in which some item is sure to use an index outside its array.
#pragma once

#include <kerjit/error.hpp>
#include <kerjit/runtime/launch_properties.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "jit/preconditions/subscripts.hpp"

namespace kerjit::runtime {

struct overrun {
  ir::value access;
  std::int64_t index;
  std::int64_t extent;
};

/// For one kernel. Thread-safe.
class overrun_finder {
 public:
  explicit overrun_finder(const ir::function& kernel);

  /// The launch is not empty, and has passed `check_options`. Does not allocate.
  [[nodiscard]] std::optional<overrun> find(const launch_options& options, const std::byte* arguments) {
    return kernel_.steps.empty() ? find_anew(options, arguments) : find_unless_passed(options, arguments);
  }

 private:
  [[nodiscard]] std::optional<overrun> find_anew(const launch_options& options,
                                                 const std::byte* arguments) const;
  std::optional<overrun> find_unless_passed(const launch_options& options, const std::byte* arguments);

  jit::sure_subscripts kernel_;
  std::vector<std::uint32_t> words_;  ///< The offsets of those in the argument block that matter.
  /// Hashes of the ranges and words of recent launches that had no overrun.
  std::array<std::atomic<std::uint64_t>, 8> passed_{};
};

/// An errc::kernel_argument that names the line, the argument and the numbers.
error overrun_error(const ir::function& kernel, const launch_options& options, const overrun& found);

}  // namespace kerjit::runtime
