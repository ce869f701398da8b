// take, with the expression around it.
#pragma once

#include "algorithms/arrays/algorithms.hpp"

namespace kerjit::algorithms {

/// The epilogue has the result's shape. Its derived operand is the only one in the three formulas.
void gather(queue& q, const assignment& epilogue, const formula& from, const formula& indices,
            std::size_t axis);

}  // namespace kerjit::algorithms
