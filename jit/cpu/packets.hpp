// How a work-group's items are dealt into vectors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "dsl/ir/function.hpp"
#include "jit/cpu/isa.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::cpu {

/// Fewer neighbouring lanes than this are not worth one memory access of their own.
inline constexpr std::uint32_t shortest_run = 4;

inline constexpr std::uint32_t cache_line_bytes = 64;

/// How much memory a kernel that streams should have asked for and not yet used, over all its arrays.
inline constexpr std::int64_t prefetched_bytes = 8192;

struct packet_layout {
  std::array<std::uint32_t, 3> local_size{1, 1, 1};
  std::uint32_t width = 0;      ///< Lanes in a packet: a power of two, and the sub-group size if it shows.
  std::uint32_t items = 0;      ///< The lanes that are used: all, or only the first.
  std::uint32_t row_lanes = 0;  ///< Lanes that a row along axis 0 takes, idle ones included.
  std::uint32_t count = 0;      ///< Packets in a group.

  [[nodiscard]] std::uint32_t rows() const { return local_size[1] * local_size[2]; }
};

packet_layout choose_packets(const ir::function& f, const launch_facts& facts, const isa& set);

/// A layout in which every value is uniform, so that the code is scalar. Nothing if the kernel can tell.
std::optional<packet_layout> one_item_per_packet(const ir::function& f, const packet_layout& usual);

/// Takes a function in phases. Computes the ids within a group from `packet` and `packet_lane`, and makes
/// idle lanes drop out at the start of each phase.
ir::function lower_local_ids(const ir::function& f, const packet_layout& packets);

}  // namespace kerjit::jit::cpu
