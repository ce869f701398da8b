#include "runtime/cpu/memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <kerjit/error.hpp>

#include <atomic>
#include <cstdint>
#include <cstdlib>

namespace kerjit::backend::cpu {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
constexpr std::size_t stagger_bytes = 4096 + alignment;
constexpr std::size_t largest_kept_bytes = std::size_t{64} << 20;

}  // namespace

void* allocate_memory(std::size_t size_bytes) {
  // A large block starts in a huge page of its own, each at another place, or all would share their cache
  // sets.
  static std::atomic<std::size_t> large_blocks = 0;
  const bool is_large = size_bytes >= huge_page_bytes;
  const std::size_t skipped = alignment + (is_large ? large_blocks++ % 16 * stagger_bytes : 0);
  void* block = nullptr;
  if (size_bytes > SIZE_MAX - skipped ||
      ::posix_memalign(&block, is_large ? huge_page_bytes : alignment, skipped + size_bytes) != 0) {
    throw error{errc::memory_allocation, fmt::format("the CPU device cannot allocate {} bytes", size_bytes)};
  }
  if (is_large) ::madvise(block, size_bytes, MADV_HUGEPAGE);
  void** memory = static_cast<void**>(block) + (skipped / sizeof block);
  memory[-1] = block;
  return static_cast<void*>(memory);
}

// NOLINTNEXTLINE(cppcoreguidelines-no-malloc): this is the owner's deleter.
void free_memory(void* memory) noexcept { std::free(static_cast<void**>(memory)[-1]); }

void reusable_memory::reserve(std::size_t size_bytes) {
  if (size_bytes <= size_bytes_) return;
  data_.reset(allocate_memory(size_bytes));
  size_bytes_ = size_bytes;
}

void reusable_memory::release_if_large() {
  if (size_bytes_ > largest_kept_bytes) *this = {};
}

}  // namespace kerjit::backend::cpu
