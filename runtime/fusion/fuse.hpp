// Turns the launches of a command list into fewer that give the same bits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/commands/command_list.hpp"

namespace kerjit::runtime {

enum class patience : bool {
  /// A fused kernel is compiled in the background once its pattern has recurred, and is used when it is
  /// ready.
  none,
  waits_for_compiler,
};

/// Those of the list's allocations that only it can still read, in the order of their addresses.
std::vector<ir::byte_range> abandoned_memory(const command_list& collected);

struct fusion_result {
  command_list work;  ///< It has yet to be planned, and holds no memory and no kernels.
  /// The words among the collected values on which the result depends.
  std::vector<std::uint32_t> deciding_words;
  bool is_final = true;  ///< A later call could do no better.
};

/// `collected` has been compiled. Launches whose fused kernel cannot be had stay apart.
fusion_result fuse(const command_list& collected, std::span<const ir::byte_range> abandoned,
                   device_state& device, patience how);

/// Lets go of the abandoned memory that none of its commands touches.
void release_untouched(command_list& fused, std::span<const ir::byte_range> abandoned);

}  // namespace kerjit::runtime
