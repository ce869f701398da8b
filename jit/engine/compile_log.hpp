// What the engine tells the journal: where each variant came from, and why.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "jit/engine/compile_together.hpp"
#include "support/event_log.hpp"

namespace kerjit::jit {

/// Thread-safe. It does nothing unless the journal logs or traces.
class variant_diary {
 public:
  variant_diary(const settings& configuration, const journal& out)
      : configuration_{configuration}, out_{out}, is_on_{out.logs() || out.traces()} {}

  void found_in_memory(const request& wanted) const;
  void found_on_disk(const compile_job& job, journal::clock::time_point search_start);
  void missing(const compile_job& job);
  /// On the thread that compiled it, straight after.
  void compiled(const cache::program& made) const;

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

  const settings& configuration_;
  const journal& out_;
  bool is_on_;
  std::mutex mutex_;
  std::map<std::string, precedent> precedents_;
};

}  // namespace kerjit::jit
