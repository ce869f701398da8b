// The threads that run a CPU device's queues.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/cpu/work_queue.hpp"

namespace kerjit::backend::cpu {

/// Thread-safe. Its threads start with the first queue, and sleep soon after work runs out.
class pool {
 public:
  explicit pool(std::uint32_t cores) : seats_{cores} {}
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  ~pool();

  [[nodiscard]] std::uint32_t cores() const { return seats_.cores; }

  /// The pool serves it until it is removed.
  std::shared_ptr<work_queue> make_queue();
  void remove(const work_queue& queue);

 private:
  struct queue_list {
    [[nodiscard]] bool any_needs_driver() const;
    /// Null if none has work for another thread.
    [[nodiscard]] work_queue* next_to_serve() const;

    std::uint64_t version = 0;
    std::vector<std::shared_ptr<work_queue>> queues;
  };

  void refresh(queue_list& copy);
  bool has_work(queue_list& copy);
  bool work(queue_list& copy, std::uint32_t seat);
  void run_worker(std::uint32_t seat);
  void run_stand_in();

  pool_seats seats_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<work_queue>> queues_;
  std::vector<std::thread> threads_;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace kerjit::backend::cpu
