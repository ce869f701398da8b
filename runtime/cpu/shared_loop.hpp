// A loop that one thread opens and any others may join.
//
// A cache line takes about 0.1 us to change cores, so a loop whose threads keep pace has no line that all of
// them write, and none takes from another's share, whose data is in that one's cache.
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
  /// Asked before each batch of iterations.
  using permission = std::function<bool()>;

  explicit shared_loop(std::uint32_t shares) : shares_(shares) {}

  /// The body lives until `finish` returns.
  void open(std::uint64_t count, loop_order order, const loop_body& body);
  /// For the opener: works until no iteration is left, and waits for the threads that have joined.
  /// `before_batch` is called from time to time.
  void finish(std::uint32_t seat, const std::function<void()>& before_batch);

  /// For any other thread: works on its own share, and on the others if they lag. Gives whether it could
  /// join. `on_duty` is told true before iterations run, and false before the opener can see that they have.
  bool help(std::uint32_t seat, const std::function<void(bool)>& on_duty, const permission& go_on);

  [[nodiscard]] bool is_open() const { return round_.load() % 2 != 0; }
  /// Whether its opener may soon be through the open loop: it has few iterations, and the last was brief.
  [[nodiscard]] bool seems_brief() const { return seems_brief_.load(std::memory_order_relaxed); }

 private:
  struct alignas(cache_line_bytes) share {
    std::atomic<std::uint64_t> next = 0;
    std::uint64_t end = 0;
    std::atomic<std::uint32_t> guests = 0;  ///< The threads in the loop whose seat is this share's.
    std::atomic<std::uint32_t> fineness =
        0;  ///< What divides the size of a batch; 0 until one has been timed.
  };

  /// Gives how many iterations it ran.
  std::uint64_t drain(std::size_t index, std::uint32_t seat, const permission& go_on);
  /// Closes the loop to newcomers, unless `go_on` says no.
  void drain_all(std::uint32_t seat, const permission& go_on);

  std::vector<share> shares_;
  std::size_t used_shares_ = 0;
  std::uint64_t smallest_batch_ = 1;
  const loop_body* body_ = nullptr;
  std::atomic<bool> seems_brief_ = false;
  std::atomic<std::uint64_t> round_ = 0;  ///< Odd while a loop is open.
  alignas(cache_line_bytes) wakeup guests_gone_;
  alignas(cache_line_bytes) std::uint64_t count_ = 0;
  bool last_was_brief_ = true;
};

}  // namespace kerjit::backend::cpu
