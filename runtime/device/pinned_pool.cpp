#include "runtime/device/pinned_pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "dsl/ir/rounding.hpp"

namespace kerjit::runtime {
namespace {

constexpr std::size_t max_idle_bytes = std::size_t{256} << 20;

/// Eight classes to each power of two, so that little is wasted and similar sizes share blocks.
std::size_t size_class(std::size_t size_bytes) {
  const std::size_t step = std::max<std::size_t>(256, std::bit_floor(size_bytes) / 8);
  return ir::round_up(size_bytes, step);
}

}  // namespace

pinned_pool::~pinned_pool() { release_idle(); }

void pinned_pool::release_idle() noexcept {
  const std::scoped_lock lock{mutex_};
  for (const auto& [size, memory] : std::exchange(idle_, {})) device_.free_pinned(memory);
  idle_bytes_ = 0;
}

void* pinned_pool::allocate(std::size_t size_bytes) {
  const std::size_t size = size_class(size_bytes);
  if (!device_.was_reset()) {
    const std::scoped_lock lock{mutex_};
    if (auto block = idle_.extract(size)) {
      idle_bytes_ -= size;
      return block.mapped();
    }
  }
  return device_.allocate_pinned(size);
}

void pinned_pool::free(void* memory, std::size_t size_bytes) noexcept {
  const std::size_t size = size_class(size_bytes);
  {
    const std::scoped_lock lock{mutex_};
    if (idle_bytes_ + size <= max_idle_bytes) {
      idle_.emplace(size, memory);
      idle_bytes_ += size;
      return;
    }
  }
  device_.free_pinned(memory);
}

}  // namespace kerjit::runtime
