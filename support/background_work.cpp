#include "support/background_work.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "support/compiler_threads.hpp"
#include "support/process.hpp"

namespace kerjit::support {
namespace {

/// A child could not compile if a compiler's locks were held at its birth, and the parent has no way to know
/// that they are. So a fork waits for the work, and lets no more start.
struct fork_gate {
  std::mutex mutex;
  std::condition_variable returned;
  unsigned running = 0;
  std::atomic<unsigned> forking = 0;
};

/// Never destroyed. A child gets a new one, as other threads may have been waiting at its parent's.
fork_gate* gate = nullptr;

[[gnu::constructor]] void stop_before_forks() {
  gate = new fork_gate;
  pthread_atfork(
      [] {
        ++gate->forking;
        std::unique_lock lock{gate->mutex};
        gate->returned.wait(lock, [] { return gate->running == 0; });
        lock.release();
      },
      [] {
        --gate->forking;
        gate->mutex.unlock();
      },
      [] { gate = new (gate) fork_gate; });
}

}  // namespace

bool start_in_background(std::function<void()> work) {
  const std::scoped_lock lock{gate->mutex};
  const bool is_started = post_to_compiler_thread([work = std::move(work)] {
    work();
    const std::scoped_lock last{gate->mutex};
    if (--gate->running == 0) gate->returned.notify_all();
  });
  if (is_started) ++gate->running;
  return is_started;
}

bool background_must_stop() noexcept { return gate->forking != 0 || is_exiting(); }

}  // namespace kerjit::support
