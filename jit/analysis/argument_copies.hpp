// Private memory that is only a copy of some arguments, as an array in a by-value struct is.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jit/analysis/origins.hpp"

namespace kerjit::jit {

/// By allocation: where it would start in the argument block, if each store to it copies from there. Whether
/// its address escapes is not considered.
std::vector<std::optional<std::int64_t>> find_argument_copies(const ir::function& f, const origins& pointers);

}  // namespace kerjit::jit
