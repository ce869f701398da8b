// The `intrinsic` operation, as PTX.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cuda {

// The kernel's parameters after its argument block, and the counters that one of them indexes.
std::string tensor_map_name(std::size_t index);
inline constexpr std::string_view counter_name = "counter";
std::string counters_name(std::string_view symbol);

/// One statement. `operands` starts with the names of the outputs, which have been declared.
std::string intrinsic_statement(const ir::function& f, ir::value v, std::span<const std::string> operands,
                                std::string_view symbol, int arch);

}  // namespace kerjit::jit::cuda
