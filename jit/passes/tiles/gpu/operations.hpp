// What the threads that hold a kernel's tiles do for each operation on whole ones.
#pragma once

#include <optional>

#include "jit/passes/tiles/gpu/threads.hpp"

namespace kerjit::jit::tiles::gpu {

/// A value as it lies in work-group memory.
struct shared_value {
  placed_tile tile;
  bool is_across;  ///< Its rows are the tile's stored columns.

  [[nodiscard]] shape extents() const { return is_across ? tile.stored.flipped() : tile.stored; }
  [[nodiscard]] coordinate offset_of(thread_writer& out, coordinate row, coordinate column) const {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): that is what lying across means.
    return is_across ? out.offset_in(tile, column, row) : out.offset_in(tile, row, column);
  }
};

// The caller sees to the barriers around these four. `memory` is this group's, or a peer's.
void write_shared(thread_writer& out, const fragment& x, const shared_value& to);
fragment read_shared(thread_writer& out, const shared_value& from, val memory);
fragment read_part(thread_writer& out, const part_of_tile& part, const shared_value& whole);
fragment sum_cluster(thread_writer& out, const shared_value& own);

/// For a part that `survey::is_renaming`.
fragment rename_part(thread_writer& out, const part_of_tile& part, const fragment& whole);
/// Gives all threads what only the owners of a repeated shape have.
fragment spread_from_owners(thread_writer& out, const fragment& x, shape of);

/// `rows` names each row if the access gathers.
fragment load_directly(thread_writer& out, const tile_access& access, const fragment& rows);
void store_directly(thread_writer& out, const tile_access& access, const fragment& rows, const fragment& x);
void store_staged(thread_writer& out, const tile_access& access, const residence& how, const fragment& x);

fragment reduce(thread_writer& out, ir::reduction how, bool of_rows, shape whole, const fragment& x);

struct product_operands {
  shape result;
  int depth;
  std::optional<shared_value> shared_a;
  fragment a;  ///< Unless it is shared.
  shared_value b;
  fragment sum;
};

/// Whether the matrix instructions take operands of this type that lie so.
bool suits_instructions(const thread_writer& out, bool is_a_across, const shared_value& b);
fragment multiply(thread_writer& out, const product_operands& operands);

}  // namespace kerjit::jit::tiles::gpu
