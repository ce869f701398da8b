// The work that a queue or a graph hands to a back end. A command has passed every check and owns nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "runtime/backend/argument_block.hpp"

namespace kerjit::backend {

class function;

/// By axis: axis 0 is a range's last dimension. Unused axes are 1.
using shape = std::array<std::uint32_t, 3>;
using extents = std::array<std::int64_t, 3>;

template <class T>
constexpr std::uint64_t product(const std::array<T, 3>& sizes) {
  return static_cast<std::uint64_t>(sizes[0]) * static_cast<std::uint64_t>(sizes[1]) *
         static_cast<std::uint64_t>(sizes[2]);
}

constexpr shape narrow(const extents& sizes) {
  return {static_cast<std::uint32_t>(sizes[0]), static_cast<std::uint32_t>(sizes[1]),
          static_cast<std::uint32_t>(sizes[2])};
}

struct launch_command {
  const function* code = nullptr;  ///< Stays loaded until the launch has finished.
  extents groups{1, 1, 1};         ///< None is 0.
  shape local_size{1, 1, 1};
  shape cluster{};  ///< In groups, dividing `groups`; zeros without `cluster_size`.
  /// Scratch and local_span arguments, with their padding, but not the artifact's `launcher_bytes`.
  /// Its start must be aligned to the kernel's ir::local_alignment_of.
  std::uint32_t local_bytes = 0;
  bool root_sync = false;  ///< All groups must be able to wait for each other.
  bool overlaps = false;   ///< May start before the preceding launch ends. Only if the target can overlap.
  bool any_group_order = false;  ///< As in `launch_options`.
  bool is_brief = false;         ///< Likewise.
  bool has_reducers = false;     ///< Likewise.
  std::uint8_t run_bits = 0;     ///< Likewise.

  bool independent = false;  ///< The user's promise about the launch before, for the checked mode.
  /// The wait bits of what may synchronise with the host or another queue. That comes after all earlier work.
  std::uint32_t signal_mask = 0;
  bool listens = false;      ///< It may learn something from them, so all later work comes after it.
  bool may_spin = false;     ///< It may run until they write to its memory.
  bool uses_pinned = false;  ///< Only a full ordering point is sure to deliver writes to such memory.
  runtime::argument_block arguments;  ///< Valid only during the call.

  friend bool operator==(const launch_command&, const launch_command&) = default;
};

/// The two ranges are not empty and do not overlap.
struct copy_command {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t size_bytes = 0;
  /// One side is the caller's ordinary memory: the stream must be done with it before `run` returns.
  bool borrows_host_memory = false;
  /// What `device::native` gives for each side, if both are GPUs' memory and either is another GPU's.
  void* to_device = nullptr;
  void* from_device = nullptr;

  [[nodiscard]] bool is_between_peers() const { return to_device != nullptr; }
  friend bool operator==(const copy_command&, const copy_command&) = default;
};

struct fill_command {
  void* to = nullptr;               ///< Aligned to `pattern_bytes`.
  std::size_t count = 0;            ///< Of patterns; not 0.
  std::uint32_t pattern_bytes = 1;  ///< 1, 2, 4, 8 or 16.
  std::array<std::byte, 16> pattern{};

  friend bool operator==(const fill_command&, const fill_command&) = default;
};

/// The commands up to its `loop_end` run once, and then again for as long as that says.
struct loop_start {
  std::size_t length = 0;  ///< How many commands further on its end lies.

  friend bool operator==(const loop_start&, const loop_start&) = default;
};

struct loop_end {
  const bool* flag = nullptr;
  /// A word that a kernel which fails makes nonzero, and which then ends the loop; or null.
  const std::uint32_t* has_failed = nullptr;
  std::size_t length = 0;
  bool overlaps = false;  ///< As a launch does.

  friend bool operator==(const loop_end&, const loop_end&) = default;
};

using command = std::variant<launch_command, copy_command, fill_command, loop_start, loop_end>;

/// In a graph, the later command waits for the earlier one; or only overlaps it, if it `overlaps`.
struct edge {
  std::uint32_t from;
  std::uint32_t to;

  friend bool operator==(const edge&, const edge&) = default;
};

}  // namespace kerjit::backend
