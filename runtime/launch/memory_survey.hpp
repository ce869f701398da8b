// What a launch finds out about the memory behind its arguments.
#pragma once

#include <cstdint>

#include "runtime/backend/argument_block.hpp"
#include "runtime/device/device_state.hpp"

namespace kerjit::runtime {

/// Each is a set of wait bits.
struct memory_survey {
  std::uint32_t private_mask = 0;   ///< The arguments that only this queue can see.
  std::uint32_t unshared_mask = 0;  ///< Those that no other queue has used so far, if the kernel has atomics.
  std::uint32_t pinned_mask = 0;    ///< Those of pinned memory, which the host may be watching.

  friend bool operator==(const memory_survey&, const memory_survey&) = default;
};

/// Also states how far each `ptr` may reach. Doing so again changes nothing.
memory_survey survey_memory(const ir::metadata& kernel, const argument_block& arguments,
                            detail::counted* const* owners, const device_state& device, bool root_sync);

}  // namespace kerjit::runtime
