#include "runtime/cpu/waiting.hpp"

#include <linux/futex.h>

#include <sys/syscall.h>
#include <unistd.h>

namespace kerjit::backend::cpu {
namespace {

/// Several times the cost of a sleep and a wake-up, and far below what a person notices as load.
constexpr std::chrono::microseconds spin_time{100};
constexpr std::uint32_t rounds_per_clock_reading = 128;

}  // namespace

bool spinner::spin() {
  if (++rounds_ % rounds_per_clock_reading != 0) {
    __builtin_ia32_pause();
    return true;
  }

  const auto now = std::chrono::steady_clock::now();
  if (rounds_ == rounds_per_clock_reading) deadline_ = now + spin_time;
  return now < deadline_;
}

void wakeup::sleep(std::uint32_t seen) { ::syscall(SYS_futex, &calls_, FUTEX_WAIT_PRIVATE, seen, nullptr); }

bool wakeup::wake(int most) {
  if (sleepers_.load() == 0) return false;
  ++calls_;
  ::syscall(SYS_futex, &calls_, FUTEX_WAKE_PRIVATE, most);
  return true;
}

}  // namespace kerjit::backend::cpu
