#include <kerjit/error.hpp>
#include <kerjit/runtime/queue.hpp>

#include "runtime/queue_state.hpp"

namespace kerjit {
namespace {

error no_native_stream(const runtime::device_state& device) {
  return {errc::feature_not_supported,
          "only CUDA devices have native streams, and '" + device.limits().name + "' is none"};
}

runtime::device_state& usable(const device& on) {
  runtime::device_state& device = *detail::access::state(on);
  device.check_process();
  return device;
}

}  // namespace

queue::queue() : queue{device{}} {}

queue::queue(const device& on) : state_{new runtime::queue_state{usable(on).open_timeline()}} {}

queue::queue(const device& on, CUstream_st* stream) {
  runtime::device_state& device = usable(on);
  std::unique_ptr<backend::stream> adopted = device.backend().adopt_stream(stream);
  if (!adopted) throw no_native_stream(device);
  state_ = detail::shared<runtime::queue_state>{
      new runtime::queue_state{device.open_timeline(std::move(adopted))}};
}

device queue::get_device() const { return detail::access::make<device>(&state_->device()); }

CUstream_st* queue::native_stream() {
  if (state_->device().is_cpu()) throw no_native_stream(state_->device());
  state_->flush("give out its stream");
  return static_cast<CUstream_st*>(state_->stream().share());
}

void queue::launch_untyped(const untyped_kernel& k, const launch_options& options, std::byte* block,
                           detail::counted* const* owners) {
  runtime::kernel_state& kernel = *detail::access::state(k).get();
  runtime::launch_plan plan{state_->device(), kernel, options, block, owners};
  state_->launch(plan, {owners, kernel.metadata().parameters.size()});
}

void queue::wait() {
  state_->flush("wait");
  state_->stream().wait();
}

void queue::batch(detail::callback body) {
  state_->device().check_process();
  state_->batch(body);
}

}  // namespace kerjit
