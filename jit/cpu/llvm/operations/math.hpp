// The functions of <cmath> that are no single instruction.
//
// The most used ones on f32 are inline polynomials; the others call SLEEF, or the C library lane by lane.
// A result never depends on the other lanes, nor on whether the operand is a scalar or a vector.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "jit/cpu/llvm/operations/code.hpp"

namespace kerjit::jit::cpu {

/// `name` is as in <cmath>.
term math_function(std::string_view name, std::span<const term> operands);

/// For `fast_math`, on f32: good to about 20 bits, and careless of subnormal numbers. `name` is the table's
/// `cpu_float`. Empty if the exact form is as fast.
term fast_function(std::string_view name, std::span<const term> operands);

/// Always by a call.
term library_function(std::string_view name, std::span<const term> operands);

/// An AVX-512 instruction on floats, without masking. `control` is its immediate.
term avx512_call(std::string_view instruction, std::initializer_list<term> operands,
                 std::optional<int> control = {});

}  // namespace kerjit::jit::cpu
