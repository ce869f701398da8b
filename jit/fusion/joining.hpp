// Makes one kernel of several. Their multiply-adds have been formed, and no more are, so no bit changes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "jit/fusion/link.hpp"

namespace kerjit::jit::fusion {

/// A cell is one scalar in global memory for each item. Nothing in the chain reaches it but the accesses that
/// name it, unless nothing writes it.
inline constexpr std::size_t most_cells = 64;
inline constexpr std::uint8_t no_cell = UINT8_MAX;

struct chain {
  std::vector<const link*> links;
  /// For each parameter of each link in turn, its number in the joined kernel. Those with equal arguments may
  /// share one.
  std::vector<std::uint16_t> slots;
  /// For each access of each link in turn.
  std::vector<std::uint8_t> cells;
  std::uint64_t unstored_cells = 0;  ///< A bit for each cell that nothing will load from memory.
};

/// An item runs each link in turn, and keeps the cells in variables. The result is simplified.
ir::function join_chain(const chain& pattern);

/// Whether the link has no branch, and only stores one scalar to `parameter[i]`, which it does not read.
bool is_producer_of(const link& producer, std::uint32_t parameter);

/// The consumer, computing what it used to load through the span `parameter` as the producer would have. The
/// producer's parameters follow its own. `is_aligned` says that all of the producer's memory starts at
/// multiples of 16 bytes. Empty if the consumer does more with that span than load such elements.
std::optional<ir::function> inline_producer(const ir::function& consumer, std::uint32_t parameter,
                                            const link& producer, bool is_aligned);

/// The reduction, whose one item that stores the result then runs `tail` over a range of one. The tail's
/// parameters follow its own, and the tail has that value in place of its loads through those that
/// `are_result` marks, which it does not write. Empty unless the result is one scalar, and the tail only
/// loads it as such.
std::optional<ir::function> append_tail(const ir::function& reduction, const link& tail,
                                        std::span<const std::uint8_t> are_result);

}  // namespace kerjit::jit::fusion
