// Orders a graph's commands by their hazards, so that those which have none run side by side.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/backend/command.hpp"
#include "runtime/backend/footprint.hpp"

namespace kerjit::runtime {

/// More gain nothing: the device then starts kernels as fast as it can.
inline constexpr std::size_t most_branches = 8;

/// What matters about a command.
struct task {
  enum class kind : std::uint8_t { transfer, long_launch, brief_launch };

  kind what = kind::transfer;
  bool fills_device = false;
  bool follows_all = false;
  bool precedes_all = false;
  std::span<const memory_access> accesses{};
};

struct branching {
  /// One chain of so many.
  explicit branching(std::size_t count);

  /// In the order of their later ends. None follows from the others.
  std::vector<backend::edge> edges;
  /// For each command. Those of one branch run in their order.
  std::vector<std::uint8_t> branch_of;
};

/// A fork and a join take time, and a chain of brief launches overlaps by itself. So a stretch stays one
/// chain unless branches are likely to be faster.
branching find_branches(std::span<const task> tasks);

}  // namespace kerjit::runtime
