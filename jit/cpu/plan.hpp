// The vectoriser's half that needs no LLVM: lowered IR in, a plan for vector code out.
//
// One thread runs a whole work-group. The group's items are cut into *packets*, each one vector wide, and
// its code is cut at barriers into *phases*, each a loop over the packets. In a planned function:
//  - a `block` whose immediate is `phase_marker` is a phase; its operand, if any, is an i64 number of items
//    past which the phase has no effect. Code outside the phases runs once per group;
//  - `return_` in a phase ends that phase for the item; outside, it ends the group;
//  - `sub_group_id` is the packet's number and `lane` the item's place in it. No `local_id` remains;
//  - a `variable`'s immediate is its `storage`;
//  - `private_memory` is the start of the group's private memory, and no `local_memory` remains;
//  - an access has device scope if other threads may write its memory, and else sub-group scope. Its hint is
//    `streaming` if the kernel never reads that memory;
//  - only cluster and root barriers remain.
#pragma once

#include <array>
#include <cstdint>
#include <string>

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

}  // namespace kerjit::jit::cpu
