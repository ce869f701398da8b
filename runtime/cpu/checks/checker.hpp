// The checked mode's comparisons between items: races, unwritten memory, missed collectives and promises.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "jit/artifact.hpp"
#include "jit/cpu/abi.hpp"
#include "runtime/backend/command.hpp"
#include "runtime/cpu/checks/queue_order.hpp"

namespace kerjit::backend::cpu {

/// Follows one stream's launches, one at a time.
class checker {
 public:
  /// `kinds` is `compile_options::checks`.
  checker(std::uint32_t kinds, std::shared_ptr<traffic> all);
  checker(const checker&) = delete;
  checker& operator=(const checker&) = delete;
  ~checker();

  /// Where groups run: each slot has `group_bytes` of `memory`, and a cluster takes neighbouring slots.
  struct seating {
    std::byte* memory;
    std::size_t group_bytes;
    std::size_t slots;
    extents cluster;
  };

  [[nodiscard]] const queue_order& queue() const;
  /// As `queue_order::submit`, if races are checked.
  [[nodiscard]] std::function<void()> submit(ir::byte_range written, ir::byte_range read) const;
  /// Comes before each `begin_launch`.
  void admit(queue_order::ticket submitted);

  /// Changes the launch's arguments.
  void begin_launch(const launch_command& launch, const jit::artifact& kernel, const seating& seats);
  /// Makes the group report to this checker. It must be run alone, not in a row of groups.
  void begin_group(std::size_t slot, jit::cpu::group_context& place);
  /// The cluster that begins at this slot, or the group that is alone there, has ended.
  void end_cluster(std::size_t slot);
  /// Throws errc::device_fault for a race with another queue.
  void end_launch();

  /// Something other than a launch was given to the stream, so the next launch is fully ordered. Call
  /// these two in the order of submission; they are thread-safe.
  void interrupt();
  bool follows_launch();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace kerjit::backend::cpu
