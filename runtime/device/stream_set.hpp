// A device's streams, and those of their faults that no wait will throw, because the queue is gone or the
// process is ending. Such faults go to standard error.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device/ordered_stream.hpp"

namespace kerjit::runtime {

/// Thread-safe.
class stream_set {
 public:
  explicit stream_set(device_resources& device) : device_{device} {}
  stream_set(const stream_set&) = delete;
  stream_set& operator=(const stream_set&) = delete;
  ~stream_set();

  /// On the caller's stream if `adopted` is set.
  std::shared_ptr<ordered_stream> open(std::unique_ptr<backend::stream> adopted = nullptr);
  /// Those that are open or still have work.
  std::vector<std::shared_ptr<ordered_stream>> all();

  /// From now on, exit gives their work a moment to finish, and prints its faults. The device has started,
  /// so that exit comes to this before it shuts the driver down.
  void report_faults_at_exit();

  [[nodiscard]] device_resources& device() const { return device_; }

 private:
  device_resources& device_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<ordered_stream>> streams_;
  std::atomic<bool> is_watched_ = false;
};

}  // namespace kerjit::runtime
