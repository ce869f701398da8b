// matmul as a tile kernel, with the expression around it as its epilogue.
#pragma once

#include <span>

#include "algorithms/arrays/algorithms.hpp"
#include "algorithms/machinery/temporary.hpp"

namespace kerjit::algorithms {

/// A product's operands as plain memory.
struct factors {
  const detail::derivation* made;
  operand left;
  operand right;
};

inline std::size_t depth_axis_of_right(std::size_t rank) { return rank == 1 ? 0 : rank - 2; }

/// Room for a factor, in the layout that loads fastest.
temporary packed(queue& q, const detail::element_type& type, const sizes& shape, std::size_t depth_axis);

/// Whether the tile kernel can compute the formula and write its destinations.
bool suits_tiles(const assignment& epilogue);

/// The epilogue has the shape of the products, which are its derived operands. There is one, or there are two
/// whose factors have the same shapes and types.
void multiply(queue& q, const assignment& epilogue, std::span<const factors> products);

}  // namespace kerjit::algorithms
