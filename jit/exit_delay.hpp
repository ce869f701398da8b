// Keeps `exit` from tearing the process down under one of the library's own threads.
#pragma once

namespace kerjit::jit {

/// While one exists, `exit` waits: on the main thread before it runs any handler or destructor, and on any
/// other before those that were registered ahead of the first delay or of a `wait_for_delays_at_exit`.
class exit_delay {
 public:
  exit_delay() noexcept;
  exit_delay(const exit_delay&) = delete;
  exit_delay& operator=(const exit_delay&) = delete;
  ~exit_delay();
};

/// Call it after loading a library that a delayed thread uses, to keep its static objects alive that long.
void wait_for_delays_at_exit() noexcept;

}  // namespace kerjit::jit
