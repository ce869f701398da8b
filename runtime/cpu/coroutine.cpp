#include "runtime/cpu/coroutine.hpp"

#include <sys/mman.h>

#include <kerjit/error.hpp>

#include <bit>
#include <cstdint>

namespace kerjit::backend::cpu {
namespace {

/// Beside the kernel's frame, for what it calls. Only the pages that are touched cost memory.
constexpr std::size_t spare_bytes = std::size_t{1} << 20;
constexpr std::size_t guard_bytes = 4096;

}  // namespace

group_coroutine::group_coroutine(std::size_t frame_bytes)
    : stack_bytes_{frame_bytes + spare_bytes},
      stack_{::mmap(nullptr, stack_bytes_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)} {
  if (stack_ == MAP_FAILED)
    throw error{errc::memory_allocation, "the CPU device cannot map a stack for a work-group"};
  ::mprotect(stack_, guard_bytes, PROT_NONE);
}

group_coroutine::~group_coroutine() { ::munmap(stack_, stack_bytes_); }

void group_coroutine::prepare(const call& kernel, const group_context& place) {
  static_cast<group_context&>(*this) = place;
  barrier = suspend;
  kernel_ = kernel;
  waits_at_ = memory_scope::cluster;
  ::getcontext(&own_);
  own_.uc_stack = {stack_, 0, stack_bytes_};
  own_.uc_link = &resumer_;
  // makecontext passes only ints.
  const auto address = std::bit_cast<std::uint64_t>(this);
  ::makecontext(&own_, reinterpret_cast<void (*)()>(run), 2, static_cast<unsigned>(address >> 32),
                static_cast<unsigned>(address));
}

// This and `suspend` may return on another thread than called them, which ThreadSanitizer cannot follow.
[[gnu::no_sanitize_thread]] void group_coroutine::run(unsigned high_bits, unsigned low_bits) {
  auto* self = std::bit_cast<group_coroutine*>((std::uint64_t{high_bits} << 32) | low_bits);
  const call& kernel = self->kernel_;
  kernel.entry(kernel.arguments, self, kernel.memory, kernel.dynamic_memory, 1);
  self->waits_at_.reset();
}

void group_coroutine::resume() { ::swapcontext(&resumer_, &own_); }

[[gnu::no_sanitize_thread]] void group_coroutine::suspend(const group_context* self, std::int32_t scope) {
  const auto& group = static_cast<const group_coroutine&>(*self);
  group.waits_at_ = static_cast<memory_scope>(scope);
  ::swapcontext(&group.own_, &group.resumer_);
}

}  // namespace kerjit::backend::cpu
