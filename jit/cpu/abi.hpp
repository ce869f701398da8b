// How the runtime calls a compiled kernel.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#include "dsl/ir/print_format.hpp"
#include "jit/checks/event.hpp"

namespace kerjit::jit::cpu {

/// Where a run of groups lies in its launch. Arrays are indexed by axis.
struct group_context {
  std::array<std::int64_t, 3> group_id{};  ///< Of the first group of the run.
  std::array<std::int64_t, 3> group_count{};
  std::array<std::int32_t, 3> cluster_size{1, 1, 1};
  std::int32_t cluster_rank = 0;
  std::int64_t peer_stride_bytes = 0;  ///< From one group's memory to that of the next in its cluster.
  /// Whether the launch writes more than the caches hold, so that stores should bypass them.
  bool streams = false;
  std::int64_t most_cached_items = INT64_MAX;  ///< The stores of a grid-stride loop over more do so too.
  /// Called once per group at a cluster or root barrier.
  void (*barrier)(const group_context* self, std::int32_t scope) = nullptr;
  checks::listener_function* notify = nullptr;  ///< In the checked mode.
  void* listener = nullptr;
  decltype(&ir::print_line) print = nullptr;
};

/// Runs `count` > 0 neighbouring groups along axis 0, one after another. They use the kernel's
/// `launcher_bytes` at `memory`, aligned to ir::max_alignment, and the launch's work-group memory at
/// `dynamic_memory`, which follows directly. Two pointers tell LLVM that items' own state, at the front, is
/// apart from static work-group memory, which is reached backwards from `dynamic_memory`.
using kernel_entry = void(const std::byte* arguments, const group_context* context, std::byte* memory,
                          std::byte* dynamic_memory, std::int64_t count);

}  // namespace kerjit::jit::cpu
