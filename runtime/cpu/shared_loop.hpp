// A loop that one thread opens and any others may join.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/cpu/waiting.hpp"

namespace kerjit::backend::cpu {

/// Runs the iterations from `begin` up to `end`, and does not throw. No two threads have one `seat` at once.
using loop_body = std::function<void(std::uint64_t begin, std::uint64_t end, std::uint32_t seat)>;

enum class loop_order : std::uint8_t {
  /// Each seat starts on a share of its own, the same each time, so its data tends to be in its cache.
  any,
  /// Iterations start in order, so one may wait for what an earlier one writes.
  ascending,
};

class shared_loop {
 public:
  explicit shared_loop(std::uint32_t shares) : shares_(shares) {}

  /// The body lives until `close` returns.
  void open(std::uint64_t count, loop_order order, const loop_body& body);
  /// Waits for the threads that have joined. The opener calls it once `work` has found nothing left.
  void close();

  [[nodiscard]] bool is_open() const { return is_open_.load(); }
  /// Whether the open loop has so few iterations that its opener may soon be through them.
  [[nodiscard]] bool is_short() const { return is_short_.load(std::memory_order_relaxed); }
  /// If it succeeds, call `leave`.
  bool join();
  void leave();

  /// Runs iterations until none is left, or `go_on`, asked after each batch, says no.
  void work(std::uint32_t seat, const std::function<bool()>& go_on);

 private:
  struct alignas(cache_line_bytes) share {
    std::atomic<std::uint64_t> next = 0;
    std::uint64_t end = 0;
  };

  std::vector<share> shares_;
  std::size_t used_shares_ = 0;
  std::uint64_t smallest_batch_ = 1;
  const loop_body* body_ = nullptr;
  std::atomic<bool> is_short_ = false;
  std::atomic<bool> is_open_ = false;
  alignas(cache_line_bytes) std::atomic<std::uint32_t> guests_ = 0;
  wakeup guests_gone_;
};

}  // namespace kerjit::backend::cpu
