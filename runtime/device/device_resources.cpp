#include "runtime/device/device_resources.hpp"

#include <kerjit/error.hpp>

namespace kerjit::runtime {

device_resources::device_resources(std::unique_ptr<backend::device> opened,
                                   const support::settings& configuration)
    : backend_{std::move(opened)},
      limits_{backend_->limits()},
      settings_{configuration},
      overlaps_{configuration.overlap && limits_.has.overlap} {}

void device_resources::refuse_child() const {
  throw error{errc::invalid, "the device '" + limits_.name +
                                 "' was opened before a fork, so this child cannot use it: fork before the "
                                 "first use of a device, or exec after the fork"};
}

backend::stream& device_resources::spare_stream() {
  if (!spare_stream_) spare_stream_ = backend_->make_stream();
  return *spare_stream_;
}

void* device_resources::allocate_now(std::size_t size_bytes) {
  const std::scoped_lock lock{spare_mutex_};
  void* const memory = spare_stream().allocate(size_bytes);
  spare_stream_->wait();
  return memory;
}

void device_resources::free_now(void* memory, std::size_t size_bytes) {
  const std::scoped_lock lock{spare_mutex_};
  spare_stream().free(memory, size_bytes);
  // The stream is otherwise idle. Until it has been waited for, other streams might not reuse the memory.
  wait_quietly(*spare_stream_);
}

void wait_quietly(backend::stream& stream) noexcept {
  try {
    stream.wait();
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): a lost device has no work left
  }
}

}  // namespace kerjit::runtime
