// A tile in work-group memory, in the form that the copy engine and the matrix instructions share.
#pragma once

#include <cstdint>

#include "jit/passes/tiles/shapes.hpp"

namespace kerjit::jit::tiles::gpu {

inline constexpr int chunk_bytes = 16;
inline constexpr int swizzle_alignment = 1024;

/// Its columns are cut into panels, which lie one after another. In a panel of several rows, the number of
/// each 16-byte chunk is xored with that of its 128-byte line, so that a column of chunks lies in all banks.
struct shared_tile {
  shared_tile(shape extents, ir::type held, bool flipped)
      : stored{flipped ? extents.flipped() : extents},
        element{held},
        is_flipped{flipped},
        panel_bytes{used_bytes() % 128 == 0  ? 128
                    : used_bytes() % 64 == 0 ? 64
                                             : 32} {}

  [[nodiscard]] int element_bytes() const { return static_cast<int>(ir::size_of(element)); }
  [[nodiscard]] int used_bytes() const { return stored.columns * element_bytes(); }
  [[nodiscard]] int panels() const { return ir::divide_up(used_bytes(), panel_bytes); }
  [[nodiscard]] int panel_stride() const { return stored.rows * panel_bytes; }
  [[nodiscard]] std::int64_t size_bytes() const { return std::int64_t{panels()} * panel_stride(); }

  shape stored;
  ir::type element;
  bool is_flipped;  ///< It holds the transposition of its value.
  int panel_bytes;
};

}  // namespace kerjit::jit::tiles::gpu
