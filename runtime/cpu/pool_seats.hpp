// What a queue needs of its pool: which threads are free, and how to call them.
//
// A thread that waits for a queue works on it, so a launch that is waited for need not change cores at all.
// The pool leaves one core to that thread. A stand-in takes the core when long work finds nobody waiting.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/cpu/waiting.hpp"

namespace kerjit::backend::cpu {

/// Thread-safe.
struct pool_seats {
  static constexpr std::uint32_t stand_in_seat = 0;

  struct alignas(cache_line_bytes) seat {
    std::atomic<bool> is_looking = false;  ///< Its thread is a worker, awake and without work.
  };

  explicit pool_seats(std::uint32_t count) : cores{count}, of_threads(count) {}

  /// The seats below it are those of the pool's threads.
  [[nodiscard]] std::uint32_t waiter_seat() const { return cores; }

  /// Makes sure that some thread will look at the queues.
  void call_worker() {
    const auto is_looking = [](const seat& each) { return each.is_looking.load(); };
    if (std::ranges::none_of(of_threads, is_looking) && !workers.wake(1)) stand_in.wake();
  }

  std::uint32_t cores;
  std::vector<seat> of_threads;
  wakeup workers;
  wakeup stand_in;
  /// Threads that wait for a queue, awake.
  alignas(cache_line_bytes) std::atomic<std::uint32_t> waiters = 0;
};

}  // namespace kerjit::backend::cpu
