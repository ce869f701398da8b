// Loads, stores and atomics by the lanes of a packet. An inactive lane touches no memory.
//
// At least one lane of the mask is active. A result is a scalar if the pattern analysis finds it uniform.
#pragma once

#include <span>

#include "dsl/ir/function.hpp"
#include "jit/cpu/llvm/operations/packet_value.hpp"

namespace kerjit::jit::cpu {

term load_lanes(const ir::instruction& in, const packet_value& pointers, term mask);
/// `streams` is `group_context::streams`.
void store_lanes(const ir::instruction& in, ir::type t, const packet_value& pointers, term values, term mask,
                 term streams);

/// Lets lanes be taken one by one from a vector of indices, which is half the size of their pointers.
struct indexing {
  term base;
  std::uint64_t scale_bytes = 0;
};

/// `operands` starts with the pointers, or with signed indices if there is a base. The result may be empty if
/// it is not `used`.
term atomic_lanes(const ir::instruction& in, indexing by, std::span<const term> operands, term mask,
                  bool used);
void fence(code& c, ir::access access);

}  // namespace kerjit::jit::cpu
