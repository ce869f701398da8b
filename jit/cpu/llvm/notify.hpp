// Emits the calls with which a checked kernel informs the runtime's checker.
#pragma once

#include "jit/cpu/llvm/instructions.hpp"

namespace kerjit::jit::cpu {

/// `buffer` is the function's one `notice_operands`, made on the first call.
void emit_notify(const kernel_plan& plan, ir::value v, const instruction_emitter& values,
                 const surroundings& here, term& buffer);

}  // namespace kerjit::jit::cpu
