// A matrix times a vector, where the elements of each sum are neighbours in memory.
#pragma once

#include "algorithms/arrays/algorithms.hpp"

namespace kerjit::algorithms {

/// `pairs` gives a left and a right element for each of the epilogue's products, in the order in which it
/// names them, and has the depth as its last axis. Does nothing, and returns false, unless there are many
/// rows of a moderate length.
bool multiply_rows(queue& q, const assignment& epilogue, const formula& pairs,
                   const detail::derivation& made);

}  // namespace kerjit::algorithms
