// What becomes of a buffer that is made inside a function whose work is collected, and may never run.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "dsl/ir/byte_range.hpp"

namespace kerjit::runtime {

enum class collected_for : std::uint8_t {
  graph,
  trial,      ///< It may be timed, after which what it wrote is put back.
  compiling,  ///< It never runs.
};

/// One call of such a function.
struct collection {
  static collection begin(collected_for purpose);
  /// The call that this thread is making inside `precompile`, on whichever queue.
  static collection& precompiling();

  std::uint64_t id = 0;  ///< 0 for work that is not collected.
  collected_for purpose = collected_for::graph;
};

/// What one command may do with an allocation.
struct memory_use {
  bool reads = false;
  bool writes = false;
  std::uint64_t kernel = 0;  ///< Its fingerprint; 0 for a copy or a fill.
  ir::byte_range place{};    ///< Empty for a kernel, which may leave any part of its argument alone.

  [[nodiscard]] bool overwrites() const { return writes && !reads; }
};

/// Such a function may make and initialise a buffer on its first call only, and keep it. The host's data is
/// therefore written to it at once. A kernel cannot run then, and what it was to write is missing until the
/// buffer has been given the same work again, which shows that none of that belonged to the first call alone.
/// Thread-safe, after `begin`.
class first_contents {
 public:
  void begin(collection maker, ir::byte_range whole);

  /// Then nothing else need be called.
  [[nodiscard]] bool is_settled() const { return is_settled_.load(std::memory_order_relaxed); }

  /// For a fill or an upload: whether to run it at once, besides collecting it. If not, call `note_use`.
  bool takes_data(collection now);

  /// Both throw errc::invalid if the work may need what is missing. A graph's work is judged at its launch.
  void note_use(const memory_use& use, collection now);
  void note_graph_launch(collection recorded);

 private:
  [[nodiscard]] bool replaces_contents(const memory_use& use) const;
  [[nodiscard]] bool comes_next(const memory_use& use) const;
  void settle();

  std::atomic<bool> is_settled_ = true;
  std::uint64_t maker_ = 0;
  ir::byte_range whole_{};

  std::mutex mutex_;
  std::vector<memory_use> collected_;  ///< By the maker.
  std::size_t needed_ = 0;             ///< Of those, up to the last write.
  std::size_t repeated_ = 0;           ///< Of those, since then.
  bool can_be_repeated_ = true;
};

}  // namespace kerjit::runtime
