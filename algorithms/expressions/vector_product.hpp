// matmul with a vector on one side, as a reduction. It reads each factor once, so those may be any
// expressions.
#pragma once

#include "algorithms/arrays/algorithms.hpp"

namespace kerjit::algorithms {

/// Whether this form is the faster.
bool prefers_vector_product(const queue& q, const detail::derivation& made);

/// The formulas are the product's own, without derived operands. The product is the epilogue's derived
/// operand.
void multiply_by_vector(queue& q, const assignment& epilogue, const detail::derivation& made,
                        const formula& left, const formula& right);

}  // namespace kerjit::algorithms
