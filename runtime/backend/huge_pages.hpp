// Faulting new memory in by small pages takes several times as long as copying into it.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace kerjit::runtime {

inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

/// Asks for the huge pages that lie wholly within the memory.
inline void prefer_huge_pages(void* memory, std::size_t size_bytes) {
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(memory) % huge_page_bytes;
  if (size_bytes < before + huge_page_bytes) return;
  ::madvise(static_cast<std::byte*>(memory) + before,
            (size_bytes - before) / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
}

}  // namespace kerjit::runtime
