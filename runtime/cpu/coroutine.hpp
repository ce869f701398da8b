// A work-group that can stop at a cluster or root barrier, to let other groups have its thread. It has
// a stack of its own.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "jit/cpu/abi.hpp"

namespace kerjit::backend::cpu {

class group_coroutine : jit::cpu::group_context {
 public:
  /// Maps a stack for kernels whose frame is up to this size. Throws errc::memory_allocation.
  explicit group_coroutine(std::size_t frame_bytes);
  group_coroutine(const group_coroutine&) = delete;
  group_coroutine& operator=(const group_coroutine&) = delete;
  ~group_coroutine();

  struct call {
    jit::cpu::kernel_entry* entry;
    const std::byte* arguments;
    std::byte* memory;
    std::byte* dynamic_memory;
  };

  /// Any earlier group has ended. Runs nothing yet: the group waits as if at a cluster barrier.
  void prepare(const call& kernel, const group_context& place);
  /// Runs the group, on any thread, up to its next barrier or its end.
  void resume();
  /// The scope of the barrier at which it waits; nothing once it has ended.
  [[nodiscard]] std::optional<memory_scope> waits_at() const { return waits_at_; }

 private:
  struct fibers;

  static void suspend(const group_context* self, std::int32_t scope);

  std::size_t stack_bytes_;
  void* stack_;
  // The kernel sees only its context, and that as constant.
  mutable std::optional<memory_scope> waits_at_;
  std::unique_ptr<fibers> fibers_;
};

}  // namespace kerjit::backend::cpu
