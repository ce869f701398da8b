// Device memory that a queue keeps for its algorithms, so that a call neither allocates nor clears any.
#pragma once

#include <kerjit/runtime/queue.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace kerjit::algorithms {

/// Thread-safe. Each function takes the queue that owns it.
class workspace {
 public:
  static workspace& of(const queue& q);

  /// For one launch.
  struct loan {
    view<std::uint64_t> counters;  ///< Zeros, which the kernel must leave as zeros.
    view<std::uint64_t> words;     ///< The kernel writes only words whose upper half is `tag`.
    std::uint32_t tag = 0;         ///< No word has it yet, if the kernel `polls`.
  };

  loan borrow(queue& q, std::size_t counters, std::size_t words, bool polls);

  /// Bytes that nothing else will ever use. Sets `owner`.
  void* cut(queue& q, std::size_t size_bytes, std::size_t alignment, detail::allocation_handle& owner);

 private:
  std::mutex mutex_;
  loan kept_;
  view<std::byte> uncut_;
};

}  // namespace kerjit::algorithms
