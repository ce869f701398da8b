// A rough measure of how much machine code an instruction becomes.
#pragma once

#include <cstdint>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

inline std::uint32_t weight_of(const ir::instruction& in) {
  using enum ir::opcode;
  if (in.op == constant || in.op == argument || in.op == variable || in.op == read || in.op == write)
    return 0;
  const auto& scalar = ir::describe(in.op).scalar;
  if (!scalar) return 1;
  const bool is_routine =
      !scalar->is_exact() || in.op == divide || in.op == modulo || in.op == sqrt || in.op == remainder;
  return is_routine && in.immediate != ir::fast_math_allowed ? 4 * ir::size_of(in.type) : 1;
}

}  // namespace kerjit::jit
