#include "runtime/cpu/pool.hpp"

#include <pthread.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <system_error>
#include <utility>

#include "runtime/cpu/work_queue.hpp"

namespace kerjit::backend::cpu {

pool::~pool() {
  stopping_ = true;
  workers_.wake();
  stand_in_.wake();
  for (std::thread& thread : threads_) thread.join();
}

void pool::add(std::shared_ptr<work_queue> queue) {
  const std::scoped_lock lock{mutex_};
  for (auto seat = static_cast<std::uint32_t>(threads_.size()); seat < cores_; ++seat) {
    try {
      threads_.emplace_back([this, seat] { seat == stand_in_seat ? run_stand_in() : run_worker(seat); });
    } catch (const std::system_error& refusal) {
      throw error{errc::memory_allocation,
                  "the CPU device cannot start a thread: " + refusal.code().message()};
    }
    ::pthread_setname_np(threads_.back().native_handle(), "kerjit-cpu");
  }
  queues_.push_back(std::move(queue));
  ++version_;
}

void pool::remove(const work_queue& queue) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(queues_, [&](const auto& each) { return each.get() == &queue; });
  ++version_;
}

void pool::call_worker() {
  if (looking_.load() == 0 && !workers_.wake(1)) stand_in_.wake();
}

void pool::refresh(queue_list& copy) {
  if (copy.version == version_.load()) return;
  const std::scoped_lock lock{mutex_};
  copy = {version_.load(), queues_};
}

bool pool::has_work(queue_list& copy) {
  refresh(copy);
  return stopping_ || std::ranges::any_of(copy.queues, [](const auto& each) {
           return each->needs_driver() || each->needs_help();
         });
}

bool pool::work(queue_list& copy, std::uint32_t seat) {
  refresh(copy);
  // The call for a second queue may have found this thread looking, and woken no other.
  const auto pass_on_calls = [&] {
    refresh(copy);
    if (std::ranges::any_of(copy.queues, [](const auto& each) { return each->needs_driver(); }))
      call_worker();
  };
  for (const auto& each : copy.queues) {
    if (each->needs_driver() || each->needs_help()) return std::shared_ptr {
        each
      } -> serve(seat, pass_on_calls);
  }
  return false;
}

void pool::run_worker(std::uint32_t seat) {
  queue_list copy;
  ++looking_;
  for (spinner idle; !stopping_;) {
    if (work(copy, seat)) {
      idle = {};
    } else if (!idle.spin()) {
      workers_.sleep_unless([&] {
        --looking_;
        return has_work(copy);
      });
      ++looking_;
      idle = {};
    }
  }
}

void pool::run_stand_in() {
  queue_list copy;
  const auto is_needed = [&] {
    const auto needs_driver = [](const auto& each) { return each->needs_driver(); };
    return has_work(copy) &&
           (stopping_ || waiters_.load() == 0 || std::ranges::any_of(copy.queues, needs_driver));
  };
  while (!stopping_) {
    work(copy, stand_in_seat);
    stand_in_.sleep_unless(is_needed);
  }
}

}  // namespace kerjit::backend::cpu
