// What the engine tells the event log: where each variant came from, and why.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "jit/engine/compile_together.hpp"
#include "support/event_log.hpp"

namespace kerjit::jit {

/// Thread-safe. It does nothing unless the event log logs or traces.
class compile_log {
 public:
  compile_log(const support::settings& configuration, const support::event_log& out)
      : configuration_{configuration}, out_{out}, is_on_{out.logs() || out.traces()} {}

  void found_in_memory(const request& wanted) const;
  void found_on_disk(const compile_job& job, support::event_log::clock::time_point search_start);
  void missing(const compile_job& job);
  void compiled(const cache::program& made, std::string_view remark) const;
  /// When a variant that was compiled in the background is needed, before `compiled`.
  void found_ahead(const compile_job& job) const;
  /// On the thread that compiled it, straight after.
  void trace_compile(const cache::program& made, std::string_view activity) const;

 private:
  /// The latest variant of a kernel of some name.
  struct precedent {
    cache::digest body;
    jit::variant variant;
    jit::target target;
  };

  /// How the request differs from its precedent, which it then becomes. Empty if there is none.
  std::string differences(const request& wanted);
  [[nodiscard]] std::string why_not_cached(const compile_job& job) const;
  void log_vectorisation(const request& wanted) const;

  const support::settings& configuration_;
  const support::event_log& out_;
  bool is_on_;
  std::mutex mutex_;
  std::map<std::string, precedent> precedents_;
};

}  // namespace kerjit::jit
