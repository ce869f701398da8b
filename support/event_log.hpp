// KERJIT_LOG and KERJIT_TRACE: lines for people, and a timeline in the Trace Event format for Perfetto.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "support/settings.hpp"

namespace kerjit::support {

/// Thread-safe. Both files are complete after every call, so a crash loses nothing. A forked child, which
/// shares them, only logs.
class event_log {
 public:
  using clock = std::chrono::steady_clock;

  /// A row of the timeline.
  enum class track : std::int64_t {};

  struct slice {
    std::string_view category;
    std::string_view name;
    clock::time_point start;
    clock::time_point end;
    std::string_view details;
  };

  /// Throws errc::invalid, naming the variable, if a file cannot be opened.
  explicit event_log(const settings& configuration);
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;
  ~event_log();

  [[nodiscard]] bool logs() const;
  [[nodiscard]] bool traces() const;

  /// Each does nothing if its switch is off.
  void log(std::string_view kernel_name, std::string_view news) const;
  /// On the calling thread's track.
  void trace(const slice& what) const;
  void trace(const slice& what, track where) const;

  /// The name gets a number.
  [[nodiscard]] track add_track(std::string_view name) const;

 private:
  struct files;
  std::unique_ptr<files> files_;
};

}  // namespace kerjit::support
