#include "jit/exit_delay.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

namespace kerjit::jit {
namespace {

std::atomic<unsigned> delays{0};

void wait_for_delays() {
  while (const unsigned left = delays.load()) delays.wait(left);
}

/// The exiting thread's thread-local objects are destroyed before any atexit handler runs.
struct exit_waiter {
  exit_waiter() = default;
  exit_waiter(const exit_waiter&) = delete;
  exit_waiter& operator=(const exit_waiter&) = delete;
  ~exit_waiter() { wait_for_delays(); }
};

[[gnu::constructor]] void make_loading_thread_wait() {
  thread_local const exit_waiter waiter;
  pthread_atfork(nullptr, nullptr, [] { delays = 0; });
}

}  // namespace

exit_delay::exit_delay() noexcept {
  static std::atomic_flag is_watching;
  if (!is_watching.test_and_set()) wait_for_delays_at_exit();
  ++delays;
}

exit_delay::~exit_delay() {
  --delays;
  delays.notify_all();
}

void wait_for_delays_at_exit() noexcept { static_cast<void>(std::atexit(wait_for_delays)); }

}  // namespace kerjit::jit
