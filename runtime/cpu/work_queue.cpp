#include "runtime/cpu/work_queue.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace kerjit::backend::cpu {
namespace {

/// A shorter loop is over before the stand-in could wake, and its launcher may be using the core.
constexpr std::chrono::microseconds stand_in_delay{100};

/// A thread that waits for a short task, or has opened a short loop, is done sooner alone: every other core
/// that joins in has to fetch the same cache lines.
constexpr std::chrono::microseconds head_start{2};

}  // namespace

work_queue::ticket work_queue::submit(task work) {
  {
    const std::scoped_lock lock{mutex_};
    tasks_.push_back(std::move(work));
  }
  const ticket point = ++submitted_;
  if (needs_driver()) pool_.call_worker();
  // Looking only now and then leaves the driver's cache line alone.
  constexpr ticket half = max_backlog / 2;
  if (point % half == 0) wait(point - half);
  return point;
}

void work_queue::drive(std::uint32_t seat, ticket until) {
  driver_seat_ = seat;
  while (!has_reached(std::min(until, last()))) {
    if (taken_.empty()) {
      const std::scoped_lock lock{mutex_};
      taken_.swap(tasks_);
    }
    try {
      taken_.front()();
    } catch (...) {
      const std::scoped_lock lock{mutex_};
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
    taken_.pop_front();
    ++completed_;
    progress_.wake();
  }
}

bool work_queue::serve(std::uint32_t seat, const std::function<void(bool)>& on_duty) {
  spin_until([&] { return loop_.is_open() && !loop_.seems_brief(); }, head_start);
  if (!take_wheel())
    return loop_.help(seat, on_duty,
                      [&] { return seat != pool_seats::stand_in_seat || pool_.waiters.load() == 0; });
  on_duty(true);
  drive(seat, UINT64_MAX);
  on_duty(false);
  has_driver_ = false;
  return true;
}

bool work_queue::assist(ticket point) {
  if (!(needs_driver() || needs_help()) || waiter_seated_.exchange(true)) return false;
  bool worked = take_wheel();
  if (worked) {
    drive(pool_.waiter_seat(), point);
    has_driver_ = false;
  } else {
    worked = loop_.help(pool_.waiter_seat(), [](bool /*is_on_duty*/) {}, [&] { return !has_reached(point); });
  }
  waiter_seated_ = false;
  if (needs_driver()) pool_.call_worker();
  return worked;
}

void work_queue::wait(ticket point) {
  if (has_reached(point)) return;
  ++pool_.waiters;
  for (spinner idle; !has_reached(point);) {
    if (assist(point)) {
      idle = {};
    } else if (!idle.spin()) {
      --pool_.waiters;
      progress_.sleep_unless([&] { return has_reached(point) || (needs_driver() && !waiter_seated_); });
      ++pool_.waiters;
      idle = {};
    }
  }
  --pool_.waiters;
}

void work_queue::rethrow_failure() {
  if (!has_failed_) return;
  const std::scoped_lock lock{mutex_};
  if (has_failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void work_queue::parallel_for(std::uint64_t count, loop_order order, const loop_body& body) {
  if (count == 1 || pool_.cores == 1) {
    body(0, count, driver_seat_);
    return;
  }
  loop_.open(count, order, body);
  pool_.workers.wake(static_cast<int>(std::min<std::uint64_t>(count - 1, pool_.cores)));
  progress_.wake();
  const auto start = std::chrono::steady_clock::now();
  loop_.finish(driver_seat_, [this, start] {
    if (pool_.waiters.load() == 0 && std::chrono::steady_clock::now() - start > stand_in_delay)
      pool_.stand_in.wake();
  });
}

}  // namespace kerjit::backend::cpu
