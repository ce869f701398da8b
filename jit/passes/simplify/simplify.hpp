// The pass that cleans up after every other.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::jit::passes {

/// Folds constants and identities, shares equal values, forwards what a variable is known to hold, resolves
/// constant branches, and removes what is unreachable or unused. Never changes a float's bits.
ir::function simplify(const ir::function& f);

/// The removal of unused instructions, variables and regions that `simplify` ends with.
ir::function remove_dead_code(const ir::function& f);

}  // namespace kerjit::jit::passes
