// Pointers as a constant distance from another pointer.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

struct offset_pointer {
  ir::value base;
  std::int64_t bytes = 0;
  std::uint32_t base_alignment = 1;  ///< Up to 16.
};

/// By value. A pointer that is not a constant offset from another is its own base.
std::vector<offset_pointer> find_offsets(const ir::function& f);

}  // namespace kerjit::jit
