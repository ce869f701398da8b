// The kernels that the library has traced for its algorithms, on one device.
#pragma once

#include <kerjit/runtime/kernel.hpp>

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "support/bounded_cache.hpp"

namespace kerjit::algorithms {

/// Thread-safe. Past its capacity, the kernel that has gone longest unused is dropped.
class kernel_table {
 public:
  /// Does not allocate.
  std::optional<untyped_kernel> find(std::string_view key);
  void add(std::string_view key, const untyped_kernel& traced);

 private:
  static constexpr std::size_t capacity = 4096;

  std::mutex mutex_;
  support::bounded_cache<std::string, untyped_kernel> kernels_{{capacity}};
};

}  // namespace kerjit::algorithms
