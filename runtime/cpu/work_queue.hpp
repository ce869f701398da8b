// Tasks that run in order, on whichever thread is free: the queue's *driver* for the time being.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

#include "runtime/cpu/pool_seats.hpp"
#include "runtime/cpu/shared_loop.hpp"

namespace kerjit::backend::cpu {

/// Thread-safe, except as stated.
class work_queue {
 public:
  using task = std::function<void()>;
  /// The number of tasks up to some point.
  using ticket = std::uint64_t;

  explicit work_queue(pool_seats& threads) : pool_{threads}, loop_{threads.cores} {}

  /// `submit` waits rather than get further ahead than this many tasks, so that the queue's memory is
  /// bounded.
  static constexpr ticket max_backlog = 4096;

  /// Not for a task.
  ticket submit(task work);
  [[nodiscard]] ticket last() const { return submitted_.load(); }
  [[nodiscard]] bool has_reached(ticket point) const { return completed_.load() >= point; }
  /// Works on the tasks up to that point, and on no later one, until they are done.
  void wait(ticket point);
  /// Throws, once, the first exception that left a task.
  void rethrow_failure();

  /// A bound on the `seat` that a loop body is given.
  [[nodiscard]] std::uint32_t seats() const { return pool_.waiter_seat() + 1; }
  /// For a task: shares a loop with the threads that are free, and returns when it is done.
  void parallel_for(std::uint64_t count, loop_order order, const loop_body& body);

  // For the pool.

  [[nodiscard]] bool needs_driver() const { return !has_driver_.load() && !has_reached(last()); }
  [[nodiscard]] bool needs_help() const { return loop_.is_open(); }
  /// Gives whether there was work. `on_duty` is told true before the work, and false
  /// before it counts as done, so that the next launch finds this thread free and wakes no other.
  bool serve(std::uint32_t seat, const std::function<void(bool)>& on_duty);

 private:
  bool take_wheel() { return needs_driver() && !has_driver_.exchange(true); }
  bool assist(ticket point);
  void drive(std::uint32_t seat, ticket until);

  pool_seats& pool_;
  shared_loop loop_;
  std::uint32_t driver_seat_ = 0;
  alignas(cache_line_bytes) std::mutex mutex_;
  std::deque<task> tasks_;
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_ = false;
  std::deque<task> taken_;  ///< The driver's, so that it locks once for many tasks.
  alignas(cache_line_bytes) std::atomic<ticket> submitted_ = 0;
  std::atomic<ticket> completed_ = 0;
  std::atomic<bool> has_driver_ = false;
  std::atomic<bool> waiter_seated_ = false;
  wakeup progress_;
};

}  // namespace kerjit::backend::cpu
