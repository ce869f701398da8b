// Releases things once the work that uses them has finished, without making anyone wait for it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/backend/backend.hpp"

namespace kerjit::runtime {

/// A stream, as far as the reclaimer is concerned.
class work_source {
 public:
  virtual ~work_source() = default;

  /// Completes after the work so far. Null if that cannot be marked yet.
  virtual std::shared_ptr<backend::event> mark_unless_captured() = 0;
};

using work_sources = std::vector<std::shared_ptr<work_source>>;

/// Thread-safe. Call it with no stream locked.
class reclaimer {
 public:
  /// Returns false to be called again later.
  using action = std::function<bool()>;

  /// Memory that stays taken until then, and the queue that dropped it.
  struct debt {
    const work_source* queue;
    std::size_t size_bytes;
  };

  /// Calls `release` after the work that these streams have been given so far.
  void after(work_sources users, action release, debt owed = {}) noexcept;
  void after(std::shared_ptr<backend::event> done, action release);

  /// Releases what is ready. Quick when there is nothing.
  void collect() noexcept {
    if (waiting_.load(std::memory_order_relaxed) != 0) sweep(false);
  }

  /// The same, but skipped at times when much is waiting, so that it can be called for every allocation.
  void collect_some() noexcept {
    if (waiting_.load(std::memory_order_relaxed) <= few) collect();
  }

  /// Waits for the queue's oldest debts while they add up to more than the limit; but never for its last few,
  /// so that it still runs ahead, however large they are.
  void limit_debts(const work_source& queue, std::size_t limit_bytes) noexcept {
    if (owed_bytes_.load(std::memory_order_relaxed) > limit_bytes) await_debts(queue, limit_bytes);
  }

  /// Waits for the work too, except for other code's graphs. Returns whether it released anything.
  bool drain() noexcept { return sweep(true); }

 private:
  static constexpr std::size_t few = 32;

  struct entry {
    work_sources unmarked;  ///< They could not be marked yet.
    std::vector<std::shared_ptr<backend::event>> marks;
    action release;
    debt owed{};

    bool is_due(bool may_block) noexcept;
  };

  bool sweep(bool may_block) noexcept;
  void await_debts(const work_source& queue, std::size_t limit_bytes) noexcept;

  std::mutex mutex_;
  std::vector<entry> entries_;  ///< The oldest first.
  std::atomic<std::size_t> owed_bytes_{0};
  std::atomic<std::size_t> waiting_{0};
  std::size_t next_sweep_ = 0;  ///< Keeps the cost of sweeping linear in the entries.
};

}  // namespace kerjit::runtime
