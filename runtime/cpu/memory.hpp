// Host memory for buffers, and for what work-groups use while they run.
#pragma once

#include <kerjit/dsl/parameter.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace kerjit::backend::cpu {

/// Aligned to 256 bytes. Throws errc::memory_allocation.
void* allocate_memory(std::size_t size_bytes);
void free_memory(void* memory) noexcept;

/// Memory that is used again from launch to launch, unless it is large.
class reusable_memory {
 public:
  /// The contents are not kept.
  void reserve(std::size_t size_bytes);
  void release_if_large();
  /// Aligned for any work-group memory.
  [[nodiscard]] std::byte* data() const {
    auto* const start = static_cast<std::byte*>(data_.get());
    return start + (-reinterpret_cast<std::uintptr_t>(start) % ir::max_local_alignment);
  }

 private:
  std::unique_ptr<void, decltype(&free_memory)> data_{nullptr, free_memory};
  std::size_t size_bytes_ = 0;
};

}  // namespace kerjit::backend::cpu
