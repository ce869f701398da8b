// The block of elements that a warp holds in registers at one time.
#pragma once

#include <cstdint>
#include <vector>

#include "algorithms/machinery/elements.hpp"

namespace kerjit::algorithms {

/// In each of `rows`, each of `lanes` has a `run` of neighbours.
struct chunk_layout {
  int run;
  int rows;
  int lanes = warp_size;  ///< A power of two. With fewer, neighbouring lanes have different chunks.

  /// As many rows as keep an item within `budget_bytes`, and at least one.
  static chunk_layout fitting(int run, std::int64_t element_bytes, int budget_bytes);

  [[nodiscard]] int items() const { return run * rows; }
  [[nodiscard]] int size() const { return items() * lanes; }
};

/// The elements that a work-group of a scan or a selection takes. On the CPU it is one warp, which loops over
/// many chunks and keeps what it makes of them in work-group memory.
std::int64_t stretch_for_lanes(const chunk_layout& layout, std::int64_t element_bytes);

/// A chunk in its place. An item's elements are numbered row by row.
class chunk {
 public:
  /// It may lie partly or wholly past `end`, which is above 0.
  chunk(const chunk_layout& layout, const index& first, const index& end);
  /// One that is known to be full.
  chunk(const chunk_layout& layout, const index& first);

  [[nodiscard]] const chunk_layout& layout() const { return layout_; }
  [[nodiscard]] const var<bool>& is_full() const { return is_full_; }
  [[nodiscard]] var<bool> has(const var<int>& k) const { return own_offset_ + offset_of(k) < remaining_; }
  [[nodiscard]] index index_of(const var<int>& k) const { return own_first_ + offset_of(k); }
  /// From the item's first element. `k` is an int, traced or not.
  template <class Int>
  [[nodiscard]] Int offset_of(const Int& k) const {
    return (k / layout_.run * layout_.run * layout_.lanes) + (k % layout_.run);
  }

  /// The formula's results along the inner part. All loads are in flight together. Elements past the end
  /// repeat the last one.
  [[nodiscard]] std::vector<value> read(const elements& all, const index& outer_index = 0) const;
  /// Replaces those past the end.
  void blank(std::vector<value>& items, const value& filler) const;

 private:
  chunk_layout layout_;
  index first_;
  var<int> own_offset_;
  index own_first_;
  var<int> remaining_;
  var<bool> is_full_;
};

}  // namespace kerjit::algorithms
