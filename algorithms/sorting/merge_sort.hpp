// The CPU's sort of 4- and 8-byte keys: a merge sort in vectors, which no order of the keys makes slower.
#pragma once

#include "algorithms/sorting/job.hpp"

namespace kerjit::algorithms {

bool suits_merging(const queue& q, const sort_job& job);
/// For a job that suits it.
void sort_by_merging(queue& q, const sort_job& job);

}  // namespace kerjit::algorithms
