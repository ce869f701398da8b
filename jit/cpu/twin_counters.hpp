// Gives a loop a twin of each counter that is read after the loop, for the loop's own use.
//
// Lanes that leave a loop at different times end with different counts, but those still in it agree. The twin
// can therefore be uniform, and the loop's test a scalar one.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

ir::function twin_counters(const ir::function& f);

}  // namespace kerjit::jit::cpu
