// What others need to know about a queue's batch, whose work has yet to reach its stream.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

namespace kerjit::runtime {

class batch_owner : public detail::counted {
 public:
  /// Gives the stream what has been collected. Throws if that was the calling thread's work, and failed.
  virtual void run_open_batch() = 0;
};

/// Thread-safe.
class open_batch {
 public:
  /// Runs it, if there is one. Call it with no queue locked.
  void flush();
  /// Null when the batch has closed.
  void set_owner(batch_owner* queue);
  [[nodiscard]] bool exists() const { return owner_ != nullptr; }

  /// Calls `action` at the next `note_ran`, or now if no batch is open.
  void after(std::function<void()> action);
  void note_ran();

 private:
  std::mutex mutex_;
  std::atomic<batch_owner*> owner_ = nullptr;
  std::vector<std::function<void()>> actions_;
};

}  // namespace kerjit::runtime
