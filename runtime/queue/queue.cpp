#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <algorithm>
#include <vector>

#include "dsl/ir/limits.hpp"
#include "jit/checks/checks.hpp"
#include "runtime/backend/argument_block.hpp"
#include "runtime/launch/likely_variants.hpp"
#include "runtime/launch/overrun.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/queue/loop_scope.hpp"
#include "runtime/queue/queue_state.hpp"

namespace kerjit {
namespace {

error no_native_stream(const runtime::device_state& device) {
  return {errc::feature_not_supported,
          "only CUDA devices have native streams, and '" + device.limits().name + "' is none"};
}

[[gnu::cold]] void refuse_overrun(runtime::queue_state& queue, runtime::launch_plan& plan,
                                  const launch_options& options, const runtime::overrun& found) {
  // The checked mode makes its own report, and the arguments in a precompile may be mere stand-ins.
  if ((queue.device().settings().compile.checks & jit::checks::bounds) != 0 || queue.is_only_compiling())
    return;
  // Any other refusal, such as of the work-group's size, is nearer to the cause.
  runtime::variant_pointer variant = plan.kernel().get(plan.query());
  plan.bind(variant);
  throw runtime::overrun_error(plan.kernel().canonical().function, options, found);
}

}  // namespace

queue::queue() : queue{device{}} {}

queue::queue(const device& on)
    : state_{new runtime::queue_state{runtime::start_first_run(detail::access::state(on)->current())}} {}

queue::queue(const device& on, CUstream_st* stream) {
  runtime::device_state& device = runtime::start_first_run(detail::access::state(on)->current());
  std::unique_ptr<backend::stream> adopted = device.backend().adopt_stream(stream);
  if (!adopted) throw no_native_stream(device);
  state_ = detail::shared<runtime::queue_state>{new runtime::queue_state{device, std::move(adopted)}};
}

device queue::get_device() const { return detail::access::make<device>(&state_->device().original()); }

CUstream_st* queue::native_stream() {
  if (!state_->device().limits().has_native_streams) throw no_native_stream(state_->device());
  state_->flush("give out its stream");
  return static_cast<CUstream_st*>(state_->stream().share());
}

void queue::launch_untyped(const untyped_kernel& k, const launch_options& options, std::byte* block,
                           detail::counted* const* owners) {
  runtime::kernel_state& kernel = *detail::access::state(k);
  const std::vector<ir::parameter>& parameters = kernel.metadata().parameters;
  const auto launch_with = [&](std::byte* arguments, detail::counted* const* memory) {
    for (const std::uint32_t n : kernel.canonical().choices.leaked) detail::note_address_taken(memory[n]);
    if (state_->is_deferring() && state_->follow({kernel, options, arguments, {memory, parameters.size()}}))
      return;
    runtime::launch_plan plan{state_->device(), kernel, options, arguments, memory};
    if (!plan.is_empty()) {
      if (const auto found = kernel.overruns().find(options, arguments))
        refuse_overrun(*state_, plan, options, *found);
    }
    state_->launch(plan, {memory, parameters.size()});
  };
  if (parameters.empty() || parameters.back().kind != ir::parameter_kind::root_slots)
    return launch_with(block, owners);

  constexpr std::int64_t count = 2 * ir::limits::root_groups;
  const buffer<std::byte> slots{*this, count * parameters.back().element_bytes};
  std::vector<std::byte> longer(kernel.metadata().argument_bytes);
  std::copy_n(block, parameters.back().offset, longer.begin());
  runtime::argument_block{longer}.supply(
      parameters.back(), ir::span_argument{reinterpret_cast<std::uintptr_t>(slots.data()), count});
  std::vector<detail::counted*> all_owners(owners, owners + parameters.size() - 1);
  all_owners.push_back(detail::bytes_of(slots).owner);
  launch_with(longer.data(), all_owners.data());
}

void queue::wait() {
  state_->flush("wait");
  state_->stream().wait();
}

void queue::repeat_while(const view<const bool>& flag, detail::callback body) {
  const detail::shared<runtime::queue_state> kept = state_;
  const detail::allocation_handle owner = detail::access::state(flag);
  if (flag.size() != 1)
    throw error{errc::invalid,
                "repeat_while needs a flag of one element, not " + std::to_string(flag.size())};
  if (owner && !owner->is_reachable_from(kept->device())) {
    throw error{errc::invalid, "the flag of repeat_while is memory of another device (" +
                                   owner->device().limits().name + ") than the queue's (" +
                                   kept->device().limits().name + ")"};
  }
  const runtime::loop_scope scope;
  kept->repeat_while(detail::access::address(flag), owner.erased(), body);
}

void queue::batch(detail::callback body) {
  const detail::shared<runtime::queue_state> kept = state_;  // `body` may assign to this queue.
  kept->batch(body);
}

}  // namespace kerjit
