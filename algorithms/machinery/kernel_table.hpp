// The kernels that the library has traced for its algorithms, on one device.
#pragma once

#include <kerjit/runtime/kernel.hpp>

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace kerjit::algorithms {

/// Thread-safe. Past its capacity, the kernel that has gone longest unused is dropped.
class kernel_table {
 public:
  /// Does not allocate.
  std::optional<untyped_kernel> find(std::string_view key);
  void add(std::string_view key, const untyped_kernel& traced);

 private:
  static constexpr std::size_t capacity = 4096;
  using entries = std::list<std::pair<std::string, untyped_kernel>>;

  std::mutex mutex_;
  entries kernels_;  ///< The most recently used first.
  std::unordered_map<std::string_view, entries::iterator> places_;
};

}  // namespace kerjit::algorithms
