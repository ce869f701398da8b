// Random lowered kernels that stress the CPU vectoriser: index arithmetic of every shape, divergent control
// flow, and barriers under conditions that are uniform only at run time. None has a race or an overflow.
#pragma once

#include <array>
#include <cstdint>

#include "dsl/ir/function.hpp"

namespace kerjit::test {

/// The kernel's argument block.
struct random_arguments {
  static constexpr std::int32_t input_reach = 1 << 16;  ///< Elements on either side of `input`.
  static constexpr std::int32_t input_bound = 100;
  static constexpr std::int32_t outputs_per_item = 8;

  ir::launch_values launch;
  const std::int32_t* input = nullptr;
  std::uint32_t* output = nullptr;  ///< One counter, then `outputs_per_item` for each item.
  std::int32_t small_number = 0;    ///< From 0 to 7.
};

ir::function random_cpu_kernel(std::uint64_t seed, std::array<std::uint16_t, 3> local_size);

/// Runs one group, one item at a time up to each barrier.
void interpret_group(const ir::function& f, const random_arguments& arguments,
                     std::array<std::uint16_t, 3> local_size, std::int64_t group);

}  // namespace kerjit::test
