// What others need to know about a queue's batch, whose work has yet to reach its stream.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

namespace kerjit::runtime {

/// Thread-safe, and never blocks for long.
class open_batch {
 public:
  /// The queue while it has a batch open; otherwise null.
  detail::shared<queue_state> owner();
  void set_owner(detail::counted* queue);
  [[nodiscard]] bool exists() const { return owner_ != nullptr; }

  /// Calls `action` at the next `note_ran`, or now if no batch is open.
  void after(std::function<void()> action);
  void note_ran();

 private:
  std::mutex mutex_;
  std::atomic<detail::counted*> owner_ = nullptr;
  std::vector<std::function<void()>> actions_;
};

}  // namespace kerjit::runtime
