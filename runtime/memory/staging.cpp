#include "runtime/memory/staging.hpp"

#include <cstring>

#include "dsl/ir/rounding.hpp"
#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {
namespace {

constexpr std::size_t staging_block_bytes = 256 << 10;
constexpr std::size_t staging_alignment = 256;

}  // namespace

staged_bytes staging::reserve(std::size_t size_bytes, device_resources& device) {
  if (size_bytes > staging_block_bytes / 4) {
    const detail::allocation_handle own = allocation::pinned(device, size_bytes);
    return {own, own->data()};
  }
  detail::allocation_handle full;  // Dropped after the lock.
  const std::scoped_lock lock{mutex_};
  if (!block_ || used_bytes_ + size_bytes > staging_block_bytes || device.backend().was_reset()) {
    full = std::exchange(block_, allocation::pinned(device, staging_block_bytes));
    used_bytes_ = 0;
  }
  void* const data = static_cast<std::byte*>(block_->data()) + used_bytes_;
  used_bytes_ += ir::round_up(size_bytes, staging_alignment);
  return {block_, data};
}

staged_bytes staging::copy_of(const void* data, std::size_t size_bytes, device_resources& device) {
  staged_bytes staged = reserve(size_bytes, device);
  std::memcpy(staged.data, data, size_bytes);
  return staged;
}

}  // namespace kerjit::runtime
