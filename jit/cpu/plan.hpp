// The vectoriser's half that needs no LLVM: lowered IR in, a plan for vector code out.
//
// One thread runs a whole work-group. The group's items are cut into *packets*, each one vector wide, and
// its code is cut at barriers into *phases*, each a loop over the packets. In a planned function:
//  - code outside the `phase` regions runs once for the whole group, so a `return_` there ends all its items.
//    None lies inside one;
//  - a `variable` that is declared outside the phases is one that each item keeps between them;
//  - `packet` and `packet_lane` stand for the ids within a group, and addresses from `private_area` and
//    `dynamic_memory` for the allocations;
//  - an access has device scope only if other threads may reach its memory, and the hint `streaming` only if
//    the kernel never reads that memory;
//  - only cluster and root barriers remain.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jit/compiler.hpp"
#include "jit/cpu/isa.hpp"
#include "jit/cpu/lane_patterns.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {

struct kernel_plan {
  std::string symbol;
  ir::function function;
  packet_layout packets;
  lane_patterns patterns;
  std::uint64_t static_local_bytes = 0;  ///< A multiple of ir::max_alignment, as is the next.
  std::uint64_t private_bytes = 0;       ///< For the whole group.
  bool line_info = false;
  source_observer show_source;
};

kernel_plan plan_kernel(const compile_input& input, const isa& set);

/// The passes of `plan_kernel` that can be switched off.
void add_optional_planning_passes(std::vector<std::string_view>& names);

}  // namespace kerjit::jit::cpu
