// The threads that run a CPU device's queues.
//
// A thread that waits for a queue works on it, so a launch that is waited for need not change cores at all.
// The pool leaves one core to that thread. A stand-in takes the core when long work finds nobody waiting.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/cpu/waiting.hpp"

namespace kerjit::backend::cpu {

class work_queue;

/// Thread-safe. Its threads start with the first queue, and sleep soon after work runs out.
class pool {
 public:
  static constexpr std::uint32_t stand_in_seat = 0;

  explicit pool(std::uint32_t cores) : cores_{cores}, states_(cores) {}
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  ~pool();

  [[nodiscard]] std::uint32_t cores() const { return cores_; }
  /// The seats below it are those of the pool's threads.
  [[nodiscard]] std::uint32_t waiter_seat() const { return cores_; }

  void add(std::shared_ptr<work_queue> queue);
  void remove(const work_queue& queue);

 private:
  friend class work_queue;

  struct queue_list {
    [[nodiscard]] bool any_needs_driver() const;
    /// Null if none has work for another thread.
    [[nodiscard]] work_queue* next_to_serve() const;

    std::uint64_t version = 0;
    std::vector<std::shared_ptr<work_queue>> queues;
  };

  struct alignas(cache_line_bytes) thread_state {
    std::atomic<bool> is_looking = false;  ///< It is a worker, awake and without work.
  };

  /// Makes sure that some thread will look at the queues.
  void call_worker();
  void refresh(queue_list& copy);
  bool has_work(queue_list& copy);
  bool work(queue_list& copy, std::uint32_t seat);
  void run_worker(std::uint32_t seat);
  void run_stand_in();

  std::uint32_t cores_;
  std::vector<thread_state> states_;  ///< By seat.
  std::mutex mutex_;
  std::vector<std::shared_ptr<work_queue>> queues_;
  std::vector<std::thread> threads_;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<bool> stopping_ = false;
  wakeup workers_;
  wakeup stand_in_;
  alignas(cache_line_bytes) std::atomic<std::uint32_t> waiters_ = 0;
};

}  // namespace kerjit::backend::cpu
