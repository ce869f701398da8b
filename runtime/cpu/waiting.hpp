// How the pool's threads wait: by spinning for a moment, then asleep.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace kerjit::backend::cpu {

inline constexpr std::size_t cache_line_bytes = 64;

/// One spell of spinning.
class spinner {
 public:
  /// Pauses briefly. False once it is time to sleep.
  bool spin();

 private:
  std::uint32_t rounds_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

/// Spins for at most `limit`, and gives whether the condition came to hold.
template <class Condition>
bool spin_until(Condition holds, std::chrono::nanoseconds limit) {
  if (holds()) return true;
  for (const auto end = std::chrono::steady_clock::now() + limit; std::chrono::steady_clock::now() < end;) {
    __builtin_ia32_pause();
    if (holds()) return true;
  }
  return false;
}

/// Lets threads sleep until a condition holds. Whoever makes it hold, by a sequentially consistent write,
/// then calls `wake`, which costs one load if nobody sleeps.
class wakeup {
 public:
  /// May also return early.
  template <class Condition>
  void sleep_unless(Condition holds) {
    ++sleepers_;
    const std::uint32_t seen = calls_.load();
    if (!holds()) sleep(seen);
    --sleepers_;
  }

  /// Gives whether any thread was asleep.
  bool wake(int most = INT32_MAX);

 private:
  void sleep(std::uint32_t seen);

  std::atomic<std::uint32_t> calls_ = 0;
  std::atomic<std::uint32_t> sleepers_ = 0;
};

}  // namespace kerjit::backend::cpu
