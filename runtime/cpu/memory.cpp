#include "runtime/cpu/memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <kerjit/error.hpp>

namespace kerjit::backend::cpu {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
constexpr std::size_t largest_kept_bytes = std::size_t{64} << 20;

}  // namespace

void* allocate_memory(std::size_t size_bytes) {
  void* memory = nullptr;
  if (::posix_memalign(&memory, alignment, size_bytes) != 0) {
    throw error{errc::memory_allocation, fmt::format("the CPU device cannot allocate {} bytes", size_bytes)};
  }
  void* huge_pages = memory;
  if (std::align(huge_page_bytes, huge_page_bytes, huge_pages, size_bytes) != nullptr) {
    ::madvise(huge_pages, size_bytes / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
  }
  return memory;
}

void reusable_memory::reserve(std::size_t size_bytes) {
  if (size_bytes <= size_bytes_) return;
  data_.reset(allocate_memory(size_bytes));
  size_bytes_ = size_bytes;
}

void reusable_memory::release_if_large() {
  if (size_bytes_ > largest_kept_bytes) *this = {};
}

}  // namespace kerjit::backend::cpu
