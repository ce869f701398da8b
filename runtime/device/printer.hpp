// Writes the lines that a GPU's kernels print to standard output.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "dsl/ir/print_log.hpp"
#include "runtime/device/kernel_tokens.hpp"
#include "runtime/device/pinned_pool.hpp"

namespace kerjit::runtime {

/// Thread-safe. It takes no memory until a kernel that prints is launched.
class printer {
 public:
  printer(const backend::device& device, pinned_pool& pinned, kernel_tokens& tokens)
      : device_{device}, pinned_{pinned}, tokens_{tokens} {}
  printer(const printer&) = delete;
  printer& operator=(const printer&) = delete;
  ~printer();

  /// For `ir::queue_record::print_log`.
  std::uint64_t log_address();

  /// Writes the lines that are complete, up to the first that is not. Returns whether that was all of them.
  bool flush() { return log_.load(std::memory_order_acquire) == nullptr || write_lines(); }

 private:
  bool write_lines();

  const backend::device& device_;
  pinned_pool& pinned_;
  kernel_tokens& tokens_;
  std::mutex mutex_;
  std::atomic<ir::print_log*> log_{nullptr};
};

}  // namespace kerjit::runtime
