#include "support/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <kerjit/error.hpp>

#include <cstdlib>

namespace kerjit::support {
namespace {

std::atomic<unsigned> forks{0};
std::atomic<unsigned> delays{0};
std::atomic<bool> exiting{false};
std::atomic<void (*)()> join_threads{nullptr};
thread_local bool is_awaited = false;

void begin_exit() {
  const bool can_wait = !is_awaited;
  for (unsigned left = delays; can_wait && left != 0; left = delays) delays.wait(left);
  exiting = true;
  if (const auto join = join_threads.load(); can_wait && join != nullptr) join();
}

/// The exiting thread's thread-local objects are destroyed before any handler runs.
struct exit_watcher {
  exit_watcher() = default;
  exit_watcher(const exit_watcher&) = delete;
  exit_watcher& operator=(const exit_watcher&) = delete;
  ~exit_watcher() { begin_exit(); }
};

[[gnu::constructor]] void watch_process() {
  // Any other thread's objects also end when just that thread does.
  if (::gettid() == ::getpid()) {
    thread_local const exit_watcher watcher;
  }
  pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    delays = 0;
  });
}

}  // namespace

unsigned process_generation() noexcept { return forks.load(std::memory_order_relaxed); }

void fork_guard::lock() {
  const unsigned generation = process_generation();
  occupancy seen = occupancy_.load();
  while (seen.threads == 0 || seen.generation == generation) {
    if (occupancy_.compare_exchange_weak(seen, {generation, seen.threads + 1})) return;
  }
  throw error{errc::invalid,
              "kerjit cannot compile in this process: fork() made it while another thread was compiling"};
}

void fork_guard::unlock() {
  occupancy seen = occupancy_.load();
  while (!occupancy_.compare_exchange_weak(seen, {seen.generation, seen.threads - 1})) {
  }
}

bool is_exiting() noexcept { return exiting; }

void watch_for_exit() noexcept { static_cast<void>(std::atexit(begin_exit)); }

void join_at_exit(void (*join)()) noexcept { join_threads = join; }

void mark_thread_as_awaited() noexcept { is_awaited = true; }

exit_delay::exit_delay() noexcept {
  static std::atomic_flag is_watching;
  if (!is_watching.test_and_set()) watch_for_exit();
  ++delays;
}

exit_delay::~exit_delay() {
  --delays;
  delays.notify_all();
}

}  // namespace kerjit::support
