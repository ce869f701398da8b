#include "runtime/device/device_state.hpp"

#include "runtime/profiling/profiled_device.hpp"

namespace kerjit::runtime {

device_state::device_state(std::unique_ptr<backend::device> opened, const support::settings& configuration,
                           jit::engine& compiler, reopener reopen, device_state* original)
    : device_resources{backend::profiling::wrap(std::move(opened), configuration, compiler.events()),
                       configuration},
      engine_{compiler},
      reopen_{std::move(reopen)},
      original_{original != nullptr ? *original : *this} {}

device_state::~device_state() {
  attached_.clear();
  while (garbage().drain()) {
  }
}

device_state& device_state::current() {
  check_process();
  device_state* latest = this;
  while (latest->backend().was_reset()) {
    const std::scoped_lock lock{latest->mutex_};
    if (!latest->successor_)
      latest->successor_ =
          std::make_unique<device_state>(reopen_(), settings(), engine_, reopen_, &original_);
    latest = latest->successor_.get();
  }
  return *latest;
}

}  // namespace kerjit::runtime
