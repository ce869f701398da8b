// This file is built without sanitizers, and keeps Boost.Context to itself. Its functions change stacks, may
// return on another thread than called them, or never return, none of which a sanitizer can follow.
#include "runtime/cpu/coroutine.hpp"

#include <sys/mman.h>

#include <kerjit/error.hpp>

#include <boost/context/fiber.hpp>

#include <cstdint>
#include <utility>

namespace kerjit::backend::cpu {
namespace {

/// Beside the kernel's frame, for what it calls. Only the pages that are touched cost memory.
constexpr std::size_t spare_bytes = std::size_t{1} << 20;
constexpr std::size_t guard_bytes = 4096;

/// The stack outlasts each fiber that runs on it.
struct kept_stack {
  [[nodiscard]] boost::context::stack_context allocate() const { return whole; }
  static void deallocate(boost::context::stack_context& /*used*/) noexcept {}

  boost::context::stack_context whole;
};

}  // namespace

struct group_coroutine::fibers {
  boost::context::fiber own;
  boost::context::fiber resumer;
};

group_coroutine::group_coroutine(std::size_t frame_bytes)
    : stack_bytes_{frame_bytes + spare_bytes},
      stack_{::mmap(nullptr, stack_bytes_, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)} {
  if (stack_ == MAP_FAILED)
    throw error{errc::memory_allocation, "the CPU device cannot map a stack for a work-group"};
  ::mprotect(stack_, guard_bytes, PROT_NONE);
  fibers_ = std::make_unique<fibers>();
}

group_coroutine::~group_coroutine() { ::munmap(stack_, stack_bytes_); }

void group_coroutine::prepare(const call& kernel, const group_context& place) {
  static_cast<group_context&>(*this) = place;
  barrier = suspend;
  waits_at_ = memory_scope::cluster;
  kept_stack stack;
  stack.whole.size = stack_bytes_;
  stack.whole.sp = static_cast<std::byte*>(stack_) + stack_bytes_;
  fibers_->own = {std::allocator_arg, stack, [this, kernel](boost::context::fiber&& resumer) {
                    fibers_->resumer = std::move(resumer);
                    kernel.entry(kernel.arguments, this, kernel.memory, kernel.dynamic_memory, 1);
                    waits_at_.reset();
                    return std::move(fibers_->resumer);
                  }};
}

void group_coroutine::resume() { fibers_->own = std::move(fibers_->own).resume(); }

void group_coroutine::suspend(const group_context* self, std::int32_t scope) {
  const auto& group = static_cast<const group_coroutine&>(*self);
  group.waits_at_ = static_cast<memory_scope>(scope);
  group.fibers_->resumer = std::move(group.fibers_->resumer).resume();
}

}  // namespace kerjit::backend::cpu
