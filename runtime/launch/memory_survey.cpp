#include "runtime/launch/memory_survey.hpp"

#include "runtime/memory/allocation.hpp"

namespace kerjit::runtime {

memory_survey survey_memory(const ir::metadata& kernel, const argument_block& arguments,
                            detail::counted* const* owners, const device_state& device, bool root_sync) {
  memory_survey found;
  for (std::size_t n = 0; n < kernel.parameters.size(); ++n) {
    const ir::parameter& parameter = kernel.parameters[n];
    if (!parameter.is_global_memory()) continue;
    allocation* const owner = as_allocation(owners[n]);
    const std::uint32_t own_bit = ir::wait_bit(n) & ~ir::unknown_memory_wait_bit;
    const bool is_used = parameter.read || parameter.written;
    if (parameter.kind == ir::parameter_kind::pointer)
      arguments.state_reach(parameter, owner != nullptr ? owner->extent() : ir::byte_range{});
    const auto [address, size] = read_argument<ir::span_argument>(arguments, parameter);
    // Nothing can be told through no memory, which is what an algorithm of one group gets for its counters.
    if (kernel.uses.atomics && parameter.kind == ir::parameter_kind::span && size == 0)
      found.private_mask |= own_bit;
    if (owner == nullptr) {
      if (is_used && size != 0 && device.overlaps() && !root_sync && device.backend().is_on_host(address))
        found.pinned_mask |= ir::wait_bit(n);
      continue;
    }
    if (kernel.uses.atomics && !owner->is_pinned() && !owner->has_guests()) found.unshared_mask |= own_bit;
    if (owner->is_private()) found.private_mask |= own_bit;
    if (owner->is_pinned() && is_used) found.pinned_mask |= ir::wait_bit(n);
  }
  return found;
}

}  // namespace kerjit::runtime
