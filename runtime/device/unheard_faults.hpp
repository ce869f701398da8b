// Faults that no wait will throw, because their queue is gone or the process is ending. They go to standard
// error.
#pragma once

namespace kerjit::runtime {

class device_state;
class ordered_stream;

/// Just before it is destroyed. Does not block.
void print_unheard_fault(ordered_stream& finished) noexcept;

/// While one exists, exit gives the device's work a moment to finish, and prints its faults.
class fault_watch {
 public:
  /// The device has started, so that exit comes to this before it shuts the driver down.
  explicit fault_watch(device_state& device);
  fault_watch(const fault_watch&) = delete;
  fault_watch& operator=(const fault_watch&) = delete;
  ~fault_watch();

 private:
  device_state& device_;
};

}  // namespace kerjit::runtime
