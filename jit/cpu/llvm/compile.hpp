// Planned kernels to an object file.
#pragma once

#include <span>

#include "jit/compiler.hpp"
#include "jit/cpu/plan.hpp"

namespace kerjit::jit::cpu {

compiled_program compile_object(std::span<const kernel_plan> plans, const isa& set);

}  // namespace kerjit::jit::cpu
