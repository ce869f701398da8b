// Lets items of one packet take turns at a spin lock.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// A lane that has left a loop waits for the others, so one that holds a lock would never release it. Where a
/// loop polls memory atomically and the code after it writes that memory atomically, that code moves into the
/// loop, for each lane to run as soon as it is through. The loop may lie in a branch or an inlined function
/// that ends before the release.
ir::function enclose_critical_sections(const ir::function& f);

}  // namespace kerjit::jit::cpu
