// Every reason to refuse a launch, for both back ends, queues and graphs. Each check throws kerjit::error,
// naming the kernel and the numbers, and otherwise does not allocate.
#pragma once

#include <kerjit/runtime/launch_properties.hpp>
#include <kerjit/runtime/shared.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/device/device_state.hpp"

namespace kerjit::runtime {

/// That the device can run a kernel with these declarations at all.
void check_declarations(const ir::metadata& kernel, const backend::device_limits& device);

/// That the ranges and launch properties agree with each other and with the device.
void check_options(const ir::metadata& kernel, const launch_options& options,
                   const backend::device_limits& device);

/// That the declarations and the device allow work-groups of this shape.
void check_group(const ir::metadata& kernel, const backend::extents& local_size,
                 const backend::device_limits& device);

/// That the device can reach each argument's memory.
void check_memory(const ir::metadata& kernel, std::span<const std::byte> arguments,
                  detail::counted* const* owners, const device_state& device);

/// That each local_span has work-groups, and a count that is not negative.
void check_local_spans(const ir::metadata& kernel, std::span<const std::byte> arguments);

/// That the device has so much for scratch and local_span arguments. Returns it.
std::uint32_t check_local_bytes(const ir::metadata& kernel, argument_block::wide_size dynamic_bytes,
                                const backend::device_limits& device);

/// That the launch provides what the compiled variant uses, and that there is room for its work-group memory.
void check_needs(const loaded_variant& variant, const launch_options& options, std::uint32_t local_bytes,
                 const backend::device_limits& device);

/// That the device has the registers for one group, and room for the groups that must run together.
void check_fit(const loaded_variant& variant, const backend::launch_command& launch);

}  // namespace kerjit::runtime
