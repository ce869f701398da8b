// Where to cut a long kernel, so that NVRTC gets many small functions: its time grows with the square of a
// function's accesses, branches and live values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// In units of one arithmetic instruction's share of the compiler's time.
struct piece_sizes {
  std::uint64_t largest_whole =
      32'000;  ///< A few seconds. A cut costs run time, so no smaller kernel is cut.
  std::uint64_t piece = 1'200;
};

/// A run of whole statements in one region.
struct piece {
  ir::value first;
  ir::value end;
  bool is_leaf = true;      ///< No other piece lies inside it.
  bool leaves_out = false;  ///< Its own code has a `leave` of a region around it.
};

struct piece_map {
  static constexpr std::uint32_t none = ~0U;

  /// Finds no pieces in a short kernel, or in one whose inline PTX relies on being in one function.
  piece_map(const ir::function& f, piece_sizes sizes);

  /// The piece that `v` lies in, if that is a leaf.
  [[nodiscard]] const piece* leaf_around(ir::value v) const {
    return owner[v] != none && all[owner[v]].is_leaf ? &all[owner[v]] : nullptr;
  }

  std::vector<piece> all;            ///< Inner ones first. No two share a `first` or an `end`.
  std::vector<std::uint32_t> owner;  ///< For each instruction, the innermost piece around it.
};

/// The immediate of the `block` that a piece becomes.
inline constexpr std::uint64_t piece_marker = 1;

inline bool is_piece(const ir::instruction& in) {
  return in.op == ir::opcode::block && in.immediate == piece_marker;
}

inline bool has_pieces(const ir::function& f) { return std::ranges::any_of(f.instructions, is_piece); }

}  // namespace kerjit::jit
