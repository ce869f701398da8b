// What the tracer and the rest of the library take from extensions.cpp.
#pragma once

#include <kerjit/dsl/var.hpp>

#include <initializer_list>

#include "dsl/ir/extension.hpp"

namespace kerjit::detail {

/// A branch on it is resolved when the kernel is compiled.
var<bool> target_has(ir::extension which);

/// `a * b + c` in bfloat16, rounded once.
handle fused_bfloat16(std::initializer_list<handle> operands);

}  // namespace kerjit::detail
