// An array of an iteration space, inside a tile kernel.
#pragma once

#include <kerjit/dsl/tile_access.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "algorithms/machinery/elements.hpp"

namespace kerjit::algorithms {

/// The dimensions of an array, as the iteration space's. The last two are a tile's rows and columns.
using tile_axes = std::array<std::size_t, 4>;

/// Where a tile starts along each of those.
using tile_corner = std::array<index, 4>;

/// The constructor passes it to the kernel; everything else traces.
class tiled_operand {
 public:
  tiled_operand(launcher& call, const iteration_space& arrays, const array& one, const tile_axes& axes);

  /// A value that is a tile. Where the array is broadcast, that has an extent of 1.
  [[nodiscard]] value load(const tile_corner& at, int rows, int columns) const;
  void store(const tile_corner& at, int rows, int columns, const value& x) const;
  [[nodiscard]] tile<bool> inside(const tile_corner& at, int rows, int columns) const;

 private:
  [[nodiscard]] detail::tile_place place(const tile_corner& at, int rows, int columns) const;

  const element_type* type_;
  bool is_memory_;
  std::array<bool, 4> repeats_{};
  std::size_t parameter_ = 0;
  std::array<number_argument, 5> steps_{};  ///< Of positions: the strides, and then the first.
};

}  // namespace kerjit::algorithms
