// Runs a launch's work-groups on the pool.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "dsl/ir/limits.hpp"
#include "jit/cpu/abi.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/cpu/checks/checker.hpp"
#include "runtime/cpu/coroutine.hpp"
#include "runtime/cpu/memory.hpp"
#include "runtime/cpu/work_queue.hpp"

namespace kerjit::backend::cpu {

class kernel_function final : public function {
 public:
  kernel_function(jit::cpu::kernel_entry* code, const jit::artifact& variant)
      : entry{code}, artifact{variant} {}

  [[nodiscard]] std::uint32_t max_work_group_size() const override { return ir::limits::work_group_items; }
  [[nodiscard]] occupancy best_occupancy(std::uint32_t limit, std::uint32_t /*local_bytes*/) const override {
    return {limit, 0};
  }
  [[nodiscard]] std::uint64_t max_resident_groups(shape local_size, shape cluster,
                                                  std::uint32_t local_bytes) const override;

  /// All the memory of one running group.
  [[nodiscard]] std::size_t group_bytes(std::uint32_t local_bytes) const;

  jit::cpu::kernel_entry* entry;
  const jit::artifact& artifact;
};

/// What a stream's launches use in turn.
struct launch_memory {
  reusable_memory memory;
  std::deque<group_coroutine> coroutines;
  std::size_t frame_bytes = 0;  ///< What each of their stacks has room for.
  std::optional<checker> checks;
};

/// Whether it would be over, on one core, in the few microseconds that calling on the others takes.
bool is_brief(const launch_command& launch);

/// Call it from a task of `queue`; or, if it is brief, while `queue` has none. Throws errc::memory_allocation
/// before any group has run.
void run_launch(const launch_command& launch, work_queue& queue, launch_memory& space);

}  // namespace kerjit::backend::cpu
