// Turns the launches of a command list into fewer that give the same bits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/fusion/result.hpp"

namespace kerjit::runtime {

/// Those of the list's allocations that only it can still read, in the order of their addresses.
std::vector<ir::byte_range> abandoned_memory(const command_list& collected);

/// `collected` has been compiled. Launches whose fused kernel cannot be had stay apart.
fusion_result fuse(const command_list& collected, std::span<const ir::byte_range> abandoned,
                   device_state& device, patience how);

/// Lets go of the abandoned memory that none of its commands touches.
void release_untouched(command_list& fused, std::span<const ir::byte_range> abandoned);

}  // namespace kerjit::runtime
