// Which accesses of a grid kernel are the first to reach their cache lines, and so are worth a prefetch.
#pragma once

#include <span>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/cpu/row_steps.hpp"

namespace kerjit::jit::cpu {

/// Of the loads and stores that move forwards along a row in short steps, those whose memory no other has
/// touched in this row, or a few rows or planes before. A stencil has one for each array. It is a guess.
std::vector<ir::value> find_leading_accesses(const ir::function& f, std::span<const row_step> steps);

}  // namespace kerjit::jit::cpu
