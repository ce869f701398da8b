// Finds which variants of a kernel are worth compiling.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/variants/strides.hpp"

namespace kerjit::jit {

/// Which variants would differ from the general one. Worked out once, so that a launch only reads it.
struct variant_choices {
  std::uint32_t items_per_thread = 1;  ///< In a coarsened variant; 1 if there is none.
  std::vector<std::uint32_t> streams;  ///< The parameters that `packed` accesses 16 bytes at a time.
  /// The parameters whose addresses it may store, so that other kernels could reach their memory unseen.
  std::vector<std::uint32_t> leaked;
  bool gains_from_disjoint = false;
  std::vector<mdspan_layout> mdspans;
  bool may_walk = false;            ///< It does if its loops turn out to have known lengths.
  bool reloads = false;             ///< It has several loads from one parameter.
  std::uint32_t row_pack = 1;       ///< The elements of its widest mdspan that make 16 bytes.
  std::uint32_t product_types = 0;  ///< A bit for each `ir::type` of which it multiplies tiles.
};

/// Assumes that the metadata describes the body.
variant_choices find_choices(const ir::function& f);

/// Whether a kernel that has this operation keeps one item to a thread.
bool prevents_coarsening(ir::opcode op);

/// If `address` is `parameter[i]`, for the item's own id along axis 0 in a `small` launch, the parameter's
/// index; else -1.
std::int32_t stream_of(const ir::function& f, ir::value address);

}  // namespace kerjit::jit
