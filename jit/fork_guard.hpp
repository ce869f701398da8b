// Keeps a forked child away from locks that another thread of its parent held.
#pragma once

#include <unistd.h>

#include <kerjit/error.hpp>

#include <atomic>
#include <cstdint>

namespace kerjit::jit {

/// Use it as a lock that excludes nobody. A child may go on if no thread was inside when it was forked.
class fork_guard {
 public:
  void lock() {
    const auto process = static_cast<std::uint32_t>(::getpid());
    occupancy seen = occupancy_.load();
    while (seen.threads == 0 || seen.process == process) {
      if (occupancy_.compare_exchange_weak(seen, {process, seen.threads + 1})) return;
    }
    throw error{errc::invalid,
                "kerjit cannot compile in this process: fork() made it while another thread was compiling"};
  }

  void unlock() {
    occupancy seen = occupancy_.load();
    while (!occupancy_.compare_exchange_weak(seen, {seen.process, seen.threads - 1})) {
    }
  }

 private:
  struct alignas(8) occupancy {
    std::uint32_t process;
    std::uint32_t threads;
  };
  std::atomic<occupancy> occupancy_{occupancy{0, 0}};
};

}  // namespace kerjit::jit
