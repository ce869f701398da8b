// Spots the kernels that run faster one item at a time: those whose time goes into gathers and scatters in
// loops of uneven length, such as a sparse matrix with one item per row.
#pragma once

#include "dsl/ir/function.hpp"
#include "jit/cpu/lane_patterns.hpp"

namespace kerjit::jit::cpu {

/// Takes a planned function.
bool worth_vectorising(const ir::function& f, const lane_patterns& patterns);

}  // namespace kerjit::jit::cpu
