#include "runtime/device/device_state.hpp"

#include <kerjit/error.hpp>

#include "runtime/device/context.hpp"
#include "runtime/device/ordered_stream.hpp"
#include "runtime/device/unheard_faults.hpp"

namespace kerjit::runtime {

device_state::device_state(context& owner, std::unique_ptr<backend::device> opened, device_state* original)
    : owner_{owner},
      original_{original != nullptr ? *original : *this},
      backend_{std::move(opened)},
      limits_{backend_->limits()},
      overlaps_{owner.settings().overlap && limits_.target.can_overlap()},
      pinned_{*backend_},
      code_{*this} {}

device_state::~device_state() {
  while (garbage_.drain()) {
  }
}

void device_state::refuse_child() const {
  throw error{errc::invalid, "the device '" + limits_.name +
                                 "' was opened before a fork, so this child cannot use it: fork before the "
                                 "first use of a device, or exec after the fork"};
}

device_state& device_state::current() {
  check_process();
  device_state* latest = this;
  while (latest->backend_->was_reset()) {
    const std::scoped_lock lock{latest->mutex_};
    if (!latest->successor_) latest->successor_ = owner_.reopen(original_);
    latest = latest->successor_.get();
  }
  return *latest;
}

std::shared_ptr<ordered_stream> device_state::open_stream(std::unique_ptr<backend::stream> adopted) {
  const bool is_shared = adopted != nullptr;
  std::shared_ptr<ordered_stream> opened{
      new ordered_stream{*this, is_shared ? std::move(adopted) : backend_->make_stream(), is_shared},
      [](ordered_stream* finished) {
        print_unheard_fault(*finished);
        delete finished;
      }};
  const std::scoped_lock lock{mutex_};
  std::erase_if(streams_, [](const auto& each) { return each.expired(); });
  streams_.push_back(opened);
  return opened;
}

std::vector<std::shared_ptr<ordered_stream>> device_state::streams() {
  const std::scoped_lock lock{mutex_};
  return lock_all(streams_);
}

backend::stream& device_state::spare_stream() {
  if (!spare_stream_) spare_stream_ = backend_->make_stream();
  return *spare_stream_;
}

void* device_state::allocate_now(std::size_t size_bytes) {
  const std::scoped_lock lock{mutex_};
  void* const memory = spare_stream().allocate(size_bytes);
  spare_stream_->wait();
  return memory;
}

void device_state::free_now(void* memory, std::size_t size_bytes) {
  const std::scoped_lock lock{mutex_};
  spare_stream().free(memory, size_bytes);
  // The stream is otherwise idle. Until it has been waited for, other streams might not reuse the memory.
  wait_quietly(*spare_stream_);
}

}  // namespace kerjit::runtime
