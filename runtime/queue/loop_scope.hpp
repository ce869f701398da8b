// Numbers the calls of `repeat_while`, so that an object can tell whether it is older than the loop around
// it.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace kerjit::runtime {

class loop_scope {
 public:
  loop_scope() = default;
  loop_scope(const loop_scope&) = delete;
  loop_scope& operator=(const loop_scope&) = delete;
  ~loop_scope() { this_threads = outer_; }

  /// How many have begun, on any thread.
  static std::uint64_t begun() { return count.load(std::memory_order_relaxed); }
  /// The number of the one that this thread is in, counted from 1; or 0.
  static std::uint64_t innermost() { return this_threads; }

 private:
  static inline std::atomic<std::uint64_t> count{0};
  static inline thread_local std::uint64_t this_threads = 0;

  std::uint64_t outer_ = std::exchange(this_threads, ++count);
};

}  // namespace kerjit::runtime
