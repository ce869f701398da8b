#include <kerjit/runtime/queue.hpp>

#include <chrono>
#include <future>

#include "runtime/backend/argument_block.hpp"
#include "runtime/backend/messages.hpp"
#include "runtime/device/context.hpp"
#include "runtime/launch/group_size.hpp"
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

namespace {

/// Arguments that only describe: large, dense, aligned and far apart. Nothing is at these addresses.
std::vector<std::byte> typical_arguments(const ir::metadata& kernel, const launch_options& options) {
  std::vector<std::byte> block(kernel.argument_bytes);
  const auto items = static_cast<std::int64_t>(backend::product(options.global_size));
  std::uint64_t address = 0;
  for (const ir::parameter& parameter : kernel.parameters) {
    if (parameter.kind == ir::parameter_kind::constant) {
      throw runtime::kernel_error(
          errc::invalid, kernel,
          "it has a constant parameter, so give precompile a function that launches it");
    }
    address += std::uint64_t{1} << 40U;
    if (parameter.is_global_memory()) runtime::argument_block{block}.supply(parameter, {address, items});
  }
  return block;
}

launch_options typical_options(const ir::metadata& kernel, const backend::device_limits& device) {
  launch_options options{.has_scratch = true, .root_sync = kernel.uses.root_barrier};
  for (std::uint32_t axis = 0; axis < kernel.rank; ++axis) options.global_size[axis] = 512;
  if (kernel.index == ir::index_kind::nd_range) {
    const backend::shape group =
        runtime::shape_group(options.global_size, device.range_work_group_size, kernel, device);
    options.global_size = options.local_size = {group[0], group[1], group[2]};
  }
  return options;
}

}  // namespace

compilation queue::precompile(detail::callback body) {
  runtime::device_state& device = state_->device();
  return detail::access::make<compilation>(detail::shared<runtime::compilation_state>{
      new runtime::compilation_state{device, state_->collect(body, runtime::collected_for::compiling)}});
}

compilation queue::precompile(const std::vector<untyped_kernel>& kernels) {
  return precompile([&] {
    for (const untyped_kernel& each : kernels) {
      const ir::metadata& metadata = detail::access::state(each)->metadata();
      const launch_options options = typical_options(metadata, state_->device().limits());
      const std::vector<detail::counted*> owners(metadata.parameters.size());
      launch_untyped(each, options, typical_arguments(metadata, options).data(), owners.data());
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
