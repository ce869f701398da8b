// Sorting: the choice of a method, and the steps around its kernels.
#pragma once

#include <kerjit/algorithms/sort.hpp>

#include "algorithms/sorting/job.hpp"

namespace kerjit::algorithms {

/// Its formulas have no derived operands.
void sort(queue& q, const detail::sort_request& request);
/// For a request that has been checked, and is not empty.
void sort(queue& q, const detail::sort_request& request, const sizes& shape, const key_order& order);

}  // namespace kerjit::algorithms
