// The wording that the runtime's errors share.
#pragma once

#include <kerjit/error.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "dsl/ir/print.hpp"
#include "jit/artifact.hpp"
#include "runtime/backend/command.hpp"

namespace kerjit::runtime {

using ir::kernel_error;

/// "{8, 4, 2}", in the order of the user's range.
std::string describe(const backend::extents& by_axis, std::uint32_t rank);
inline std::string describe(const backend::shape& by_axis, std::uint32_t rank) {
  return describe(backend::extents{by_axis[0], by_axis[1], by_axis[2]}, rank);
}

/// A fault record's `message` when its first value is the address of the whole text, in host memory.
inline constexpr std::uint64_t composed_message = ~std::uint64_t{0};

/// `culprit` may be null.
std::string describe_fault(const ir::fault_record& fault, const jit::artifact* culprit);

}  // namespace kerjit::runtime
