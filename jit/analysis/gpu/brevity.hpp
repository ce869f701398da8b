// Whether a GPU is certain to finish each of a kernel's work-groups within microseconds of starting it.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// Assumes that `constant` parameters have been folded. `small` is the launch's fact.
ir::brevity find_brevity(const ir::function& f, bool small);

}  // namespace kerjit::jit
