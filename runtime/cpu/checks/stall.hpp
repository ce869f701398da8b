// Tells when the groups of a launch all spin, and nothing is left to change what they read.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_set>
#include <vector>

#include "jit/checks/event.hpp"

namespace kerjit::backend::cpu {

/// What one thread's work-group, or cluster, shows to the others.
struct pulse {
  std::atomic<bool> is_running = false;
  std::atomic<std::uint64_t> changes = 0;  ///< Counts whatever may have come with a write to memory.
  std::atomic<std::uint64_t> rounds = 0;   ///< Counts runs of polls that found nothing new.

  /// Only that thread calls it.
  static void raise(std::atomic<std::uint64_t>& count) {
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
};

/// Follows one group's spin loops.
class stall_watch {
 public:
  struct reading {
    bool is_running;
    std::uint64_t changes;
    std::uint64_t rounds;
  };

  /// A loop is entered.
  void restart(pulse& own);
  /// Items have polled this address, among others, and found these values. Returns whether that ends a round
  /// of polls which saw nothing new: spinners that take and put back a count show each other a few values in
  /// turn.
  bool poll(pulse& own, const jit::checks::notice& at, std::uint64_t address,
            std::span<const std::int64_t> found);
  /// One for each poll in the loop.
  [[nodiscard]] std::vector<std::uint64_t> addresses() const;

  /// Call it after each round, with every thread's pulse. Returns whether all that run have done nothing but
  /// such rounds, for so long that no other thread is going to join in.
  bool is_stuck(const std::vector<reading>& all);

 private:
  struct sighting {
    std::uint64_t address;
    std::unordered_set<std::int64_t> found;
  };

  std::map<const jit::checks::notice*, sighting> last_;
  std::uint64_t idle_polls_ = 0;
  std::vector<reading> first_;
  std::chrono::steady_clock::time_point first_time_;
  std::uint64_t rounds_since_first_ = 0;
};

}  // namespace kerjit::backend::cpu
