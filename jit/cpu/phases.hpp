// Cuts a kernel at its barriers into phases (see plan.hpp), joined by code that runs once per group.
//
// A value that is the same for the whole group is computed between phases. Another that a later phase needs
// is computed again there if that is cheap, and else kept in a variable of the item. Where items may take
// different ways around a barrier, each records the region at whose end it waits, and the group goes on while
// any item does not wait. An item that is waiting when the group meets a barrier has skipped it: a fault.
#pragma once

#include "dsl/ir/function.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {

/// Rewrites each `if_` that holds a barrier and whose condition varies as blocks and `leave`s, the one way
/// in which `split_into_phases` lets items part. An arm without a barrier goes first, so that the items that
/// return in it are gone by the other arm's barrier.
ir::function branches_to_leaves(const ir::function& f);

/// Assumes `branches_to_leaves`. Its reports of skipped barriers need `lower_ids`.
ir::function split_into_phases(const ir::function& f, const packet_layout& packets);

}  // namespace kerjit::jit::cpu
