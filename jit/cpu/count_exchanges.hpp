// Makes a kernel notice when only part of a sub-group takes part in a shuffle, a vote or its barrier.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// Each item keeps a tally of the exchanges that it could have skipped, and those that reach the kernel's end
/// compare theirs: a difference is reported as a fault.
ir::function count_exchanges(const ir::function& f);

}  // namespace kerjit::jit::cpu
