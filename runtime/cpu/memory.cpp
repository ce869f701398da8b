#include "runtime/cpu/memory.hpp"

#include <fmt/format.h>

#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "dsl/ir/rounding.hpp"
#include "runtime/backend/huge_pages.hpp"

namespace kerjit::backend::cpu {
namespace {

using runtime::huge_page_bytes;

constexpr std::size_t alignment = 256;
constexpr std::size_t stagger_bytes = 4096 + alignment;
constexpr std::size_t staggers = 16;
constexpr std::size_t largest_kept_bytes = std::size_t{64} << 20;

/// It lies just before the memory that is handed out.
struct block {
  void* start;
  std::size_t size_bytes;
};

// NOLINTBEGIN(cppcoreguidelines-no-malloc): this is where owners get their memory.

/// The large blocks that were freed last. The C library would give their pages back, to be faulted in and
/// cleared again.
class spare_blocks {
 public:
  /// Null if none has this size.
  void* take(std::size_t size_bytes) {
    const std::scoped_lock lock{mutex_};
    const auto found = std::ranges::find(blocks_, size_bytes, &block::size_bytes);
    return found == blocks_.end() ? nullptr : std::exchange(*found, {}).start;
  }

  void keep(block freed) {
    if (freed.size_bytes <= largest_kept_bytes / 2) {
      const std::scoped_lock lock{mutex_};
      // Up to the first free place; if there is none, the oldest goes.
      for (auto next = blocks_.begin(); next != blocks_.end() && freed.start != nullptr; ++next)
        std::swap(*next, freed);
    }
    std::free(freed.start);
  }

 private:
  std::mutex mutex_;
  std::array<block, 4> blocks_{};
};

constinit spare_blocks spares;

/// A large block is whole huge pages. Its start is null if there is no memory.
block new_block(std::size_t size_bytes) {
  if (size_bytes < huge_page_bytes) return {std::malloc(size_bytes), size_bytes};
  block large{nullptr, ir::round_up(size_bytes, huge_page_bytes)};
  large.start = spares.take(large.size_bytes);
  if (large.start == nullptr && ::posix_memalign(&large.start, huge_page_bytes, large.size_bytes) == 0)
    runtime::prefer_huge_pages(large.start, size_bytes);
  return large;
}

}  // namespace

void* allocate_memory(std::size_t size_bytes) {
  // Each large block is used from another place in its first huge page, or all would share their cache sets.
  static std::atomic<std::size_t> large_blocks = 0;
  const bool is_large = size_bytes >= huge_page_bytes;
  const std::size_t room = sizeof(block) + alignment + (is_large ? staggers * stagger_bytes : 0);
  const block whole = size_bytes > PTRDIFF_MAX ? block{} : new_block(room + size_bytes);
  if (whole.start == nullptr)
    throw error{errc::memory_allocation, fmt::format("the CPU device cannot allocate {} bytes", size_bytes)};
  std::byte* memory = static_cast<std::byte*>(whole.start) + sizeof(block) +
                      (is_large ? large_blocks++ % staggers * stagger_bytes : 0);
  memory += -reinterpret_cast<std::uintptr_t>(memory) % alignment;
  new (memory - sizeof(block)) block{whole};
  return memory;
}

void free_memory(void* memory) noexcept {
  const block whole = static_cast<block*>(memory)[-1];
  whole.size_bytes < huge_page_bytes ? std::free(whole.start) : spares.keep(whole);
}

// NOLINTEND(cppcoreguidelines-no-malloc)

void reusable_memory::reserve(std::size_t size_bytes) {
  if (size_bytes <= size_bytes_) return;
  data_.reset(allocate_memory(size_bytes + ir::max_local_alignment));
  size_bytes_ = size_bytes;
}

void reusable_memory::release_if_large() {
  if (size_bytes_ > largest_kept_bytes) *this = {};
}

}  // namespace kerjit::backend::cpu
