// matmul with a vector on one side. It reads each factor once, so those may be any expressions.
#pragma once

#include <span>

#include "algorithms/arrays/algorithms.hpp"

namespace kerjit::algorithms {

/// Whether this form is the faster.
bool prefers_vector_product(const queue& q, const detail::derivation& made);

/// The epilogue's derived operands are one product, or two that are like `made`. `factors` has the left and
/// the right of each, in the order in which the epilogue names them, without derived operands. Does nothing,
/// and returns false, if there are two that cannot share a kernel.
bool multiply_by_vector(queue& q, const assignment& epilogue, const detail::derivation& made,
                        std::span<const formula> factors);

}  // namespace kerjit::algorithms
