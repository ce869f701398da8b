// The work-groups that range kernels get.
#pragma once

#include <cstdint>

#include "jit/variants/choose_variant.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/device/loader.hpp"

namespace kerjit::runtime {

/// The most items that the device and the declarations allow in a work-group.
std::uint32_t declared_group_limit(const ir::declared_properties& declared,
                                   const backend::device_limits& device);

/// The items per group for a large range: the device's default, unless another size keeps clearly more
/// items running with this much work-group memory. 0 if the variant cannot run.
std::uint32_t preferred_group_size(const loaded_variant& variant, std::uint32_t local_bytes,
                                   const backend::device_limits& device);

/// A shape of at most `items` that suits the range, within the declarations. It need not divide the range.
/// Where items are threads, it is `row_threads` wide if it can have several rows.
backend::shape shape_group(const backend::extents& threads, std::uint32_t items, const ir::metadata& kernel,
                           const backend::device_limits& device,
                           std::uint32_t row_threads = jit::usual_row_threads);

/// The facts of the variant that takes any arguments, in groups of this shape.
inline jit::launch_facts general_facts(const backend::shape& local_size,
                                       const backend::device_limits& device) {
  jit::launch_facts facts;
  if (device.has.fixed_local_size) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      facts.local_size[axis] = static_cast<std::uint16_t>(local_size[axis]);
  }
  return facts;
}

}  // namespace kerjit::runtime
