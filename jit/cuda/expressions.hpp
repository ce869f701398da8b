// Constants, conversions and scalar operations as CUDA C++ expressions. Types go by their IR names.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cuda {

/// Has the type's exact bits, needs no parentheses, and ignores the locale.
std::string literal(ir::type t, std::uint64_t bits);

// Operands are names or literals. The result converts implicitly to its type.
std::string conversion(ir::type from, ir::type to, const std::string& x);
std::string reinterpretation(ir::type from, ir::type to, const std::string& x);
std::string scalar_expression(const ir::function& f, ir::value v, std::span<const std::string> operands);

/// Its result is %0, and its operands follow.
std::string subword_ptx(ir::extension which);

}  // namespace kerjit::jit::cuda
