// Scatter. Equal indices take effect in their order, so one item must see them all: either it walks over all
// the indices, or those are sorted first.
#pragma once

#include <kerjit/dsl/functional.hpp>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {

/// As `detail::scatter_arrays`. The formulas have no derived operands.
void scatter(queue& q, const operand& to, const formula& indices, const formula& from,
             const detail::combiner* op, along axis);

}  // namespace kerjit::algorithms
