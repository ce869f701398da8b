// A launch that only describes, for choosing a variant before the real one is known.
#pragma once

#include <kerjit/runtime/launch_properties.hpp>

#include <cstddef>
#include <vector>

#include "jit/variants/canonical_kernel.hpp"
#include "runtime/backend/backend.hpp"

namespace kerjit::runtime {

launch_options typical_options(const ir::metadata& kernel, const backend::device_limits& device);

/// Large, dense, aligned and far apart. Nothing is at these addresses, and every other argument is zero.
std::vector<std::byte> typical_arguments(const jit::canonical_kernel& kernel, const launch_options& options);

}  // namespace kerjit::runtime
