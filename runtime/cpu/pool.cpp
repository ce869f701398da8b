#include "runtime/cpu/pool.hpp"

#include <pthread.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <functional>
#include <system_error>
#include <utility>

namespace kerjit::backend::cpu {

pool::~pool() {
  stopping_ = true;
  seats_.workers.wake();
  seats_.stand_in.wake();
  for (std::thread& thread : threads_) thread.join();
}

std::shared_ptr<work_queue> pool::make_queue() {
  const std::scoped_lock lock{mutex_};
  for (auto seat = static_cast<std::uint32_t>(threads_.size()); seat < cores(); ++seat) {
    try {
      threads_.emplace_back(
          [this, seat] { seat == pool_seats::stand_in_seat ? run_stand_in() : run_worker(seat); });
    } catch (const std::system_error& refusal) {
      throw error{errc::memory_allocation,
                  "the CPU device cannot start a thread: " + refusal.code().message()};
    }
    ::pthread_setname_np(threads_.back().native_handle(), "kerjit-cpu");
  }
  queues_.push_back(std::make_shared<work_queue>(seats_));
  ++version_;
  return queues_.back();
}

void pool::remove(const work_queue& queue) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(queues_, [&](const auto& each) { return each.get() == &queue; });
  ++version_;
}

bool pool::queue_list::any_needs_driver() const {
  return std::ranges::any_of(queues, &work_queue::needs_driver);
}

work_queue* pool::queue_list::next_to_serve() const {
  // A queue that stands still comes first: another's loop may be waiting for what it has to write.
  auto next = std::ranges::find_if(queues, &work_queue::needs_driver);
  if (next == queues.end()) next = std::ranges::find_if(queues, &work_queue::needs_help);
  return next == queues.end() ? nullptr : next->get();
}

void pool::refresh(queue_list& copy) {
  if (copy.version == version_.load()) return;
  const std::scoped_lock lock{mutex_};
  copy = {version_.load(), queues_};
}

bool pool::has_work(queue_list& copy) {
  refresh(copy);
  return stopping_ || copy.next_to_serve() != nullptr;
}

bool pool::work(queue_list& copy, std::uint32_t seat) {
  refresh(copy);
  const auto on_duty = [&](bool is_on_duty) {
    if (seat != pool_seats::stand_in_seat) seats_.of_threads[seat].is_looking = !is_on_duty;
    // The call for a second queue may have found this thread looking, and woken no other.
    if (is_on_duty && (copy.version != version_.load() || copy.any_needs_driver())) seats_.call_worker();
  };
  work_queue* const next = copy.next_to_serve();
  return next != nullptr && next->serve(seat, std::cref(on_duty));
}

void pool::run_worker(std::uint32_t seat) {
  queue_list copy;
  std::atomic<bool>& is_looking = seats_.of_threads[seat].is_looking;
  is_looking = true;
  for (spinner idle; !stopping_;) {
    if (work(copy, seat)) {
      idle = {};
    } else if (!idle.spin()) {
      seats_.workers.sleep_unless([&] {
        is_looking = false;
        return has_work(copy);
      });
      is_looking = true;
      idle = {};
    }
  }
}

void pool::run_stand_in() {
  queue_list copy;
  const auto is_needed = [&] {
    return has_work(copy) && (stopping_ || seats_.waiters.load() == 0 || copy.any_needs_driver());
  };
  while (!stopping_) {
    work(copy, pool_seats::stand_in_seat);
    seats_.stand_in.sleep_unless(is_needed);
  }
}

}  // namespace kerjit::backend::cpu
