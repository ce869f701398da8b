// Runs a range kernel along its rows, in packets that need no mask and no gather.
//
// The items of a range kernel cannot tell their groups, so a run of groups is simply part of a row. The pass
// cuts that into spells (see row_steps.hpp). Whole packets within a spell run a copy of the kernel in which
// each test on ids is a scalar, and a clamped or wrapped index steps evenly. The packet at which a spell ends
// runs the kernel as it was, and so does one that brings the output to the start of a cache line.
#pragma once

#include <optional>

#include "dsl/ir/function.hpp"
#include "jit/cpu/packets.hpp"

namespace kerjit::jit::cpu {

/// The one packet of the swept kernel; nothing if the pass is not possible, or not worth the longer compile.
std::optional<packet_layout> packet_for_sweeping(const ir::function& f, const launch_facts& facts,
                                                 const packet_layout& usual);

/// Takes lowered IR whose groups are `group_items` long. The result does the work of a whole run of them, as
/// one group of `width` items.
ir::function sweep_rows(const ir::function& f, std::uint32_t group_items, std::uint32_t width);

}  // namespace kerjit::jit::cpu
