#include "runtime/process.hpp"

#include <kerjit/runtime/shared.hpp>

#include <pthread.h>

#include <atomic>
#include <cstdlib>

namespace kerjit::runtime {
namespace {

std::atomic<unsigned> forks{0};
std::atomic<bool> exiting{false};
std::atomic<unsigned> exit_delays{0};

// Compilers register destructors as they run, so no atexit handler is sure to come first. Thread-locals do.
struct exit_waiter {
  exit_waiter() = default;
  exit_waiter(const exit_waiter&) = delete;
  exit_waiter& operator=(const exit_waiter&) = delete;
  ~exit_waiter() {
    while (const unsigned delays = exit_delays.load()) exit_delays.wait(delays);
  }
};

[[gnu::constructor]] void make_loading_thread_wait() { thread_local const exit_waiter waiter; }

}  // namespace

unsigned process_generation() noexcept {
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    exit_delays = 0;
  });
  return forks.load(std::memory_order_relaxed);
}

void watch_for_exit() {
  static_cast<void>(std::atexit([] { exiting = true; }));
}

bool is_exiting() noexcept { return exiting.load(std::memory_order_relaxed); }

exit_delay::exit_delay() noexcept { ++exit_delays; }

exit_delay::~exit_delay() {
  --exit_delays;
  exit_delays.notify_all();
}

}  // namespace kerjit::runtime

namespace kerjit::detail {

counted::counted() noexcept : process_{runtime::process_generation()} {}

counted::~counted() noexcept = default;

void counted::retain() noexcept { std::atomic_ref{owners_}.fetch_add(1, std::memory_order_relaxed); }

void counted::release() noexcept {
  // A child has neither the threads nor the driver state that its parent's objects need in order to end.
  if (std::atomic_ref{owners_}.fetch_sub(1, std::memory_order_acq_rel) == 1 &&
      process_ == runtime::process_generation()) {
    delete this;
  }
}

}  // namespace kerjit::detail
