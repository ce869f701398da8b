// Tile kernels for a GPU.
#pragma once

#include "dsl/ir/function.hpp"
#include "jit/passes/tiles/layout.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::tiles::gpu {

/// What the code may use. The checked mode, whose threads can end anywhere, allows none of the hardware.
struct allowance {
  tile_hardware hardware;
  bool clusters = false;
  bool overlaps = false;
  bool rounds_pairs = false;  ///< `subword` can round two floats to each 16-bit type.
  bool producer = false;
  bool persistence = false;
  bool pairs = false;          ///< Two groups may each fetch half of a tile for both.
  bool wide_accesses = false;  ///< One may move several elements, and load the bytes around them.
};

/// Where a store needs more loads than fit in registers, as that of a long row times its gains does, the two
/// go through the columns together, a part at a time. Assumes settled shapes, and keeps them.
ir::function stream_rows(const ir::function& f, const thread_layout& layout, bool disjoint);

/// Pads each product with zeros to what the matrix instructions take, and turns an access rather than its
/// tile where that is cheaper. Assumes settled shapes, and keeps them.
ir::function fit_tiles(const ir::function& f, const thread_layout& layout, const allowance& allowed);

/// A program becomes a work-group whose threads hold its tiles in the layout, or in work-group memory if a
/// product or a rearrangement reads them. Further threads may run the loads ahead, and the group may go on to
/// other programs. Throws errc::kernel_not_supported, with the numbers, for tiles that do not fit.
ir::function lower_tiles(const ir::function& f, const thread_layout& layout, const allowance& allowed,
                         const launch_facts& facts);

}  // namespace kerjit::jit::tiles::gpu
