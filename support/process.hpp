// The two moments after which compilers and devices must be left alone: a fork, and the start of exit.
//
// On the main thread, exit begins before any handler or static destructor runs. On another it begins in a
// handler of ours, and handlers run last to first.
#pragma once

#include <atomic>
#include <cstdint>

namespace kerjit::support {

/// Differs between a process and every child that it forks from now on.
unsigned process_generation() noexcept;

/// Keeps a forked child away from locks that another thread of its parent held. Use it as a lock that
/// excludes nobody: `lock` throws errc::invalid in a child that was forked while a thread was inside.
class fork_guard {
 public:
  void lock();
  void unlock();

 private:
  struct alignas(8) occupancy {
    std::uint32_t generation;
    std::uint32_t threads;
  };
  std::atomic<occupancy> occupancy_{occupancy{0, 0}};
};

/// Once it is true, nothing more is compiled.
bool is_exiting() noexcept;

/// Makes exit begin, on any thread, before the static objects that exist now are destroyed. Call it when a
/// foreign library has constructed its own.
void watch_for_exit() noexcept;

/// Has `join` called as soon as exit has begun, in place of any earlier one.
void join_at_exit(void (*join)()) noexcept;

/// Says that exit waits for the calling thread. If that thread calls exit itself, as a compiler that gives up
/// may, nothing is waited for.
void mark_thread_as_awaited() noexcept;

/// While one exists, exit waits before it begins.
class exit_delay {
 public:
  exit_delay() noexcept;
  exit_delay(const exit_delay&) = delete;
  exit_delay& operator=(const exit_delay&) = delete;
  ~exit_delay();
};

}  // namespace kerjit::support
