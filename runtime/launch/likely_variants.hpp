// Guesses which variants of the kernels that have not been launched yet will be needed.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "jit/variants/request.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/new_kernels.hpp"

namespace kerjit::runtime {

/// What a program has been seen to do.
struct example_launch {
  const ir::metadata& kernel;
  const jit::launch_facts& facts;
  std::span<const std::byte> arguments;  ///< A query about a kernel has an empty range.
};

/// For the neighbours of the example's kernel, the likeliest first. One with its kind of range is taken to
/// get that range, and one that also has its parameters, those arguments.
std::vector<jit::request> likely_variants(const new_kernel& launched, const example_launch& example,
                                          const backend::device_limits& device);

/// Before the device's first queue is made, which on a GPU takes longer than a compilation, starts on the
/// kernels that exist. It does nothing unless this is the program's first run. Returns the device.
device_state& start_first_run(device_state& device);

}  // namespace kerjit::runtime
