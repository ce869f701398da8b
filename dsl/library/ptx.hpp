// What the tracer takes from the functions that are one instruction on a GPU.
#pragma once

#include <kerjit/dsl/trace.hpp>

#include <initializer_list>

namespace kerjit::detail {

/// `a * b + c` in bfloat16, rounded once.
handle fused_bfloat16(std::initializer_list<handle> operands);

}  // namespace kerjit::detail
