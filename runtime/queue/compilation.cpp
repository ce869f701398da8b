#include <kerjit/runtime/queue.hpp>

#include <algorithm>
#include <chrono>
#include <future>

#include "runtime/backend/messages.hpp"
#include "runtime/device/context.hpp"
#include "runtime/launch/typical_launch.hpp"
#include "runtime/queue/queue_state.hpp"
#include "support/process.hpp"

namespace kerjit {

class runtime::compilation_state final : public detail::counted {
 public:
  compilation_state(device_state& device, command_list work) : device_{device} {
    work.release_memory();
    device.engine().prepare_for(work.missing_variants());
    done_ = std::async(std::launch::async, [&device, launches = std::move(work),
                                            delay = std::make_unique<support::exit_delay>()]() mutable {
      const std::unique_ptr<support::exit_delay> until_done = std::move(delay);
      const std::exception_ptr failure = launches.compile(device);
      device.backend().prepare(launches.commands());
      launches.clear();
      if (failure) std::rethrow_exception(failure);
    });
  }

  [[nodiscard]] const std::shared_future<void>& done() const {
    device_.check_process();
    return done_;
  }

 private:
  device_state& device_;
  std::shared_future<void> done_;
};

compilation queue::precompile(detail::callback body) {
  runtime::device_state& device = state_->device();
  return detail::access::make<compilation>(detail::shared<runtime::compilation_state>{
      new runtime::compilation_state{device, state_->collect(body, runtime::collected_for::compiling)}});
}

compilation queue::precompile(const std::vector<untyped_kernel>& kernels) {
  return precompile([&] {
    for (const untyped_kernel& each : kernels) {
      const jit::canonical_kernel& kernel = detail::access::state(each)->canonical();
      const ir::metadata& metadata = kernel.function.metadata;
      if (std::ranges::count(metadata.parameters, ir::parameter_kind::constant, &ir::parameter::kind) != 0) {
        throw runtime::kernel_error(
            errc::invalid, metadata,
            "it has a constant parameter, so give precompile a function that launches it");
      }
      const launch_options options = runtime::typical_options(metadata, state_->device().limits());
      const std::vector<detail::counted*> owners(metadata.parameters.size());
      launch_untyped(each, options, runtime::typical_arguments(kernel, options).data(), owners.data());
    }
  });
}

void load_bundle(std::string_view path) { runtime::context::shared().engine().add_bundle(path); }

bool compilation::is_complete() const {
  return !state_ || state_->done().wait_for(std::chrono::seconds{0}) == std::future_status::ready;
}

void compilation::wait() const {
  if (state_) state_->done().get();
}

}  // namespace kerjit
