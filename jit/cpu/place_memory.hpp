// Gives private and static work-group memory their places in the group's memory.
//
// A private array that is always accessed in elements of one size, and whose address does not escape, is
// interleaved: element j of all the lanes lies together, so a uniform index is one vector access.
// Each access is also given the scope and the hint that plan.hpp describes.
#pragma once

#include <cstdint>

#include "dsl/ir/function.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {

struct placed_memory {
  ir::function function;
  std::uint64_t static_local_bytes = 0;
  std::uint64_t private_bytes = 0;
};

placed_memory place_memory(const ir::function& f, const packet_layout& packets);

}  // namespace kerjit::jit::cpu
