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

/// The start of the names of the functions that a long kernel's pieces become.
std::string piece_prefix(std::string_view symbol);

struct kernel_body {
  std::string pieces;      ///< Whole functions, which must precede the kernel.
  std::string statements;  ///< The kernel's parameter is `in`.
};

kernel_body emit_body(const ir::function& f, std::string_view symbol, int arch, bool line_info);

/// The dynamic shared memory that the kernel takes for itself, ahead of scratch.
std::uint64_t launcher_bytes(const ir::metadata& metadata);

}  // namespace kerjit::jit::cuda
