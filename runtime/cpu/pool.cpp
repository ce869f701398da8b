#include "runtime/cpu/pool.hpp"

#include <pthread.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <functional>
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

bool pool::queue_list::any_needs_driver() const {
  return std::ranges::any_of(queues, &work_queue::needs_driver);
}

work_queue* pool::queue_list::next_to_serve() const {
  // A queue that stands still comes first: another's loop may be waiting for what it has to write.
  auto next = std::ranges::find_if(queues, &work_queue::needs_driver);
  if (next == queues.end()) next = std::ranges::find_if(queues, &work_queue::needs_help);
  return next == queues.end() ? nullptr : next->get();
}

void pool::call_worker() {
  const auto is_looking = [](const thread_state& each) { return each.is_looking.load(); };
  if (std::ranges::none_of(states_, is_looking) && !workers_.wake(1)) stand_in_.wake();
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
    if (seat != stand_in_seat) states_[seat].is_looking = !is_on_duty;
    // The call for a second queue may have found this thread looking, and woken no other.
    if (is_on_duty && (copy.version != version_.load() || copy.any_needs_driver())) call_worker();
  };
  work_queue* const next = copy.next_to_serve();
  return next != nullptr && next->serve(seat, std::cref(on_duty));
}

void pool::run_worker(std::uint32_t seat) {
  queue_list copy;
  std::atomic<bool>& is_looking = states_[seat].is_looking;
  is_looking = true;
  for (spinner idle; !stopping_;) {
    if (work(copy, seat)) {
      idle = {};
    } else if (!idle.spin()) {
      workers_.sleep_unless([&] {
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
    return has_work(copy) && (stopping_ || waiters_.load() == 0 || copy.any_needs_driver());
  };
  while (!stopping_) {
    work(copy, stand_in_seat);
    stand_in_.sleep_unless(is_needed);
  }
}

}  // namespace kerjit::backend::cpu
