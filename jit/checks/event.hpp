// What a checked CPU kernel tells the runtime's checker.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kerjit::jit::checks {

enum class happening : std::uint8_t {
  start,     ///< The items begin.
  retire,    ///< They return.
  exchange,  ///< They shuffle or vote.
  barrier,   ///< They have passed one.
  wait,      ///< They call wait_for_predecessor().
  access,    ///< They are about to touch the memory at the operand.
  observe,   ///< They have read it atomically.
  release,
  acquire,
  fault,  ///< The operands are the message's values.
  spin,   ///< They enter a loop that ends only if a `poll` finds something new.
  poll,   ///< The operands are the address and what it held.
};

/// The bits of an access's `event::how`.
enum access_bits : std::uint8_t {
  writes = 1,
  atomic = 2,
  group_scope = 4,  ///< Atomic only within its work-group.
  overwrites = 8,   ///< What the memory held does not matter.
};

/// The immediate of `notify`.
struct event {
  std::uint32_t text = 0;  ///< The string that holds the user's "file:line", or a fault's message.
  happening what = happening::start;
  std::uint8_t how = 0;  ///< `access_bits`, or a memory_scope.
  std::uint8_t size_bytes = 0;
  /// No access of the kernel splits a cell of 2^shift bytes, in work-group and in global memory.
  std::uint8_t local_shift : 4 = 0;
  std::uint8_t global_shift : 4 = 0;
};

/// Stands for any line of the library's algorithms, which would tell the user nothing.
inline constexpr std::string_view algorithms_line = "the algorithm's own code";

inline constexpr std::uint32_t widest_shift = 3;
inline constexpr std::uint32_t most_lanes = 64;

/// Fills work-group memory at first. A load that cannot race is reported only if it finds this.
inline constexpr std::uint8_t unwritten_byte = 0xB7;

/// One `notify` in compiled code. An item's *position* is its packet's number times `width`, plus its lane.
struct notice {
  checks::event event;
  std::int64_t stride;  ///< With `run_shift`, the first operand's shape.
  std::uint16_t run_shift;
  std::uint16_t width;
  std::uint32_t row_lanes;  ///< As in `packet_layout`.
};

struct notice_operands {
  std::array<std::int64_t, most_lanes> first_leads;
  std::array<std::int64_t, most_lanes> second;

  [[nodiscard]] std::uint64_t first(const notice& from, std::uint32_t lane) const {
    const std::uint32_t run = lane >> from.run_shift;
    return static_cast<std::uint64_t>(first_leads[run]) +
           (static_cast<std::uint64_t>(from.stride) * (lane - (run << from.run_shift)));
  }
};

/// `lanes` has a bit for each item of the packet that takes part.
using listener_function = void(void* listener, const notice* from, std::uint64_t lanes, std::uint32_t packet,
                               const notice_operands* operands);

}  // namespace kerjit::jit::checks
