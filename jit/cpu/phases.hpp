// Cuts a kernel at its barriers into phases (see plan.hpp), joined by code that runs once per group.
//
// A value that is the same for the whole group is computed between phases. Another that a later phase needs
// is computed again there if that is cheap, and else kept in a variable of the item. Where items may take
// different ways around a barrier, each records the region at whose end it waits, and the group goes on while
// any item does not wait. An item that is waiting when the group meets a barrier has skipped it: a fault.
#pragma once

#include <cstdint>

#include "dsl/ir/function.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {

inline constexpr std::uint64_t phase_marker = 1;

enum class storage : std::uint8_t {
  phase,   ///< One per item, used within a phase.
  group,   ///< One per group. A phase writes it if any item does.
  item,    ///< One per item, kept between phases.
  result,  ///< Likewise, but read only by the items that took part in the latest write.
  status,  ///< Like `item`, but kept for the items that have returned from the phase, too.
};

inline bool is_phase(const ir::instruction& in) {
  return in.op == ir::opcode::block && in.immediate == phase_marker;
}

/// Rewrites each `if_` that holds a barrier and whose condition varies as blocks and `leave`s, the one way
/// in which `split_into_phases` lets items part. An arm without a barrier goes first, so that the items that
/// return in it are gone by the other arm's barrier.
ir::function branches_to_leaves(const ir::function& f);

ir::function split_into_phases(const ir::function& f, const packet_layout& packets);

}  // namespace kerjit::jit::cpu
