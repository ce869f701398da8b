// Keeps freed pinned memory for reuse: the driver is slow to lock pages, and waits for the device to unlock
// them.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>

#include "runtime/backend/backend.hpp"

namespace kerjit::runtime {

/// Thread-safe.
class pinned_pool {
 public:
  explicit pinned_pool(backend::device& device) : device_{device} {}
  pinned_pool(const pinned_pool&) = delete;
  pinned_pool& operator=(const pinned_pool&) = delete;
  ~pinned_pool();

  void* allocate(std::size_t size_bytes);
  /// No work may be using it.
  void free(void* memory, std::size_t size_bytes) noexcept;
  /// Gives back all that it keeps.
  void release_idle() noexcept;

 private:
  backend::device& device_;
  std::mutex mutex_;
  std::multimap<std::size_t, void*> idle_;
  std::size_t idle_bytes_ = 0;
};

}  // namespace kerjit::runtime
