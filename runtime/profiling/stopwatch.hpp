// Puts the time that a stream's commands take on the device into the trace.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/profiling/command_log.hpp"

namespace kerjit::backend::profiling {

/// One moment, by the device's clock and by the host's.
struct clock_origin {
  explicit clock_origin(device& on);

  std::shared_ptr<event> mark;
  support::event_log::clock::time_point time;
};

/// Thread-safe.
class stopwatch {
 public:
  stopwatch(const support::event_log& out, const clock_origin& origin) : out_{out}, origin_{origin} {}

  /// Both events are timed.
  void add(description what, std::shared_ptr<event> start, std::shared_ptr<event> end);
  /// Writes out the commands that have finished.
  void collect();
  /// Waits for them first.
  void collect_all();

 private:
  struct lap {
    description what;
    std::shared_ptr<event> start;
    std::shared_ptr<event> end;
  };

  const support::event_log& out_;
  const clock_origin& origin_;
  std::mutex mutex_;
  std::deque<lap> laps_;
  std::optional<support::event_log::track> track_;
  support::event_log::clock::time_point last_end_;
};

}  // namespace kerjit::backend::profiling
