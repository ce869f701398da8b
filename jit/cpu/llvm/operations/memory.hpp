// Loads, stores and atomics by the lanes of a packet. An inactive lane writes nothing, and cannot fault.
//
// At least one lane of the mask is active. A result is a scalar if the pattern analysis finds it uniform.
#pragma once

#include <span>

#include "dsl/ir/function.hpp"
#include "jit/cpu/llvm/operations/packet_value.hpp"

namespace kerjit::jit::cpu {

/// Whether each run of lanes covers at least half a cache line of global memory, without gaps.
bool fills_lines(const ir::instruction& in, const packet_value& pointers, ir::type t);
/// Whether the lanes cover whole cache lines' worth of it, in one piece.
bool is_bulk(const ir::instruction& in, const packet_value& pointers, ir::type t);
void prefetch_line(term address);
/// Asks for as much memory as the lanes cover, so far past it. Their runs ascend.
void prefetch_packet(const packet_value& pointers, term ahead_bytes);

term load_lanes(const ir::instruction& in, const packet_value& pointers, term mask);
/// For all lanes, given the addresses of the first two.
term load_evenly_spaced(const ir::instruction& in, term first, term second, unsigned lanes);

struct store_choices {
  term streams;      ///< `group_context::streams`.
  term ahead_bytes;  ///< How far to prefetch, if at all, when the store does not bypass the caches.
  bool meets_edges;  ///< Whether rows end so often that a partial packet is worth more code.
};

void store_lanes(const ir::instruction& in, ir::type t, const packet_value& pointers, term values, term mask,
                 const store_choices& how);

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
