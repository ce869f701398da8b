// A kernel's instructions as the statements of a CUDA function.
#pragma once

#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cuda {

// What the statements call the things that are declared around them.
std::string argument_name(const ir::metadata& kernel, std::uint64_t offset);
std::string line_directive(const ir::location& place);
std::string table_name(std::string_view symbol, std::uint64_t string_index);

/// The function's parameter is `in`.
std::string emit_body(const ir::function& f, std::string_view symbol, int arch, bool line_info);

}  // namespace kerjit::jit::cuda
