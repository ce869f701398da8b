// Positions in a queue, for waiting, ordering queues and timing.
#pragma once

#include <kerjit/runtime/shared.hpp>

namespace kerjit {

/// From `queue::record_event`. Copyable and thread-safe. A default-constructed event is complete.
class event {
 public:
  event() = default;

  [[nodiscard]] bool is_complete() const;

  /// Blocks. Throws as `queue::wait` does if work of its queue has failed.
  void wait() const;

 private:
  friend detail::access;
  explicit event(detail::shared<runtime::event_state> state) : state_{std::move(state)} {}

  detail::shared<runtime::event_state> state_;
};

/// By the device's clock. Waits for both. Throws errc::invalid unless they are of one device.
double elapsed_seconds(const event& start, const event& end);

}  // namespace kerjit
