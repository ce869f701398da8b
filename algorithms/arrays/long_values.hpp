// Algorithms over elements that hold long arrays. These cannot pass between items, so they stay in global
// memory, and each step is an assignment.
#pragma once

#include <kerjit/algorithms/reduce.hpp>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {

/// Copies long elements with an item for each word. Returns false, having done nothing, for any others.
bool copy_as_words(queue& q, const operand& to, const operand& from);

/// As `reduce_arrays` and `scan_arrays`, which have checked the shapes. Each takes a launch for each level of
/// a tree, and memory for all the formula's results.
void reduce_in_passes(queue& q, const operand& to, const formula& from, const detail::combiner& op,
                      const along* axis);
void scan_in_passes(queue& q, const operand& to, const formula& from, const detail::combiner& op,
                    const void* first, const along* axis);

}  // namespace kerjit::algorithms
