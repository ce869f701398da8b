// Pinned copies of the host's data, for transfers that run after the call has returned.
#pragma once

#include <kerjit/runtime/view.hpp>

#include <cstddef>
#include <mutex>
#include "runtime/device/device_resources.hpp"

namespace kerjit::runtime {

struct staged_bytes {
  detail::allocation_handle owner;
  void* data;
};

/// Small copies share a block, since giving one back costs an event. Thread-safe.
class staging {
 public:
  staged_bytes copy_of(const void* data, std::size_t size_bytes, device_resources& device);

 private:
  staged_bytes reserve(std::size_t size_bytes, device_resources& device);

  std::mutex mutex_;
  detail::allocation_handle block_;
  std::size_t used_bytes_ = 0;
};

}  // namespace kerjit::runtime
