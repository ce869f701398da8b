// What becomes of a buffer that is made inside a function whose work is collected, and may never run.
#pragma once

#include <atomic>
#include <cstdint>

namespace kerjit::runtime {

enum class collected_for : std::uint8_t {
  graph,
  trial,      ///< It may be timed, after which what it wrote is put back.
  compiling,  ///< It never runs.
};

/// One call of such a function.
struct collection {
  static collection begin(collected_for purpose);

  std::uint64_t id = 0;  ///< 0 for work that is not collected.
  collected_for purpose = collected_for::graph;
};

/// What one command may do with an allocation.
struct memory_use {
  bool reads = false;
  bool writes = false;

  [[nodiscard]] bool overwrites() const { return writes && !reads; }
};

/// Such a function may make a buffer on its first call only, and keep it. The host's data is therefore
/// written to it at once. A kernel cannot run then, so it is an error to read a buffer that a kernel was
/// to write. If that kernel was to update it, work that updates it again is taken for the same step's.
/// Thread-safe, after `begin`.
class first_contents {
 public:
  /// Nothing is known of what the host writes to pinned memory, so reading that is never an error.
  void begin(collection maker, bool is_pinned);

  /// Then nothing else need be called.
  [[nodiscard]] bool is_settled() const { return state_.load(std::memory_order_relaxed) == state::settled; }

  /// For a fill or an upload: whether to run it at once, besides collecting it. If not, call `note_use`.
  bool takes_data(collection now);

  /// Throws errc::invalid if it reads what was never written.
  void note_use(memory_use use, collection now);

 private:
  enum class state : std::uint8_t { settled, blank, has_data, update_was_dropped, write_was_dropped };

  std::atomic<state> state_ = state::settled;
  std::uint64_t maker_ = 0;
  bool is_pinned_ = false;
};

}  // namespace kerjit::runtime
