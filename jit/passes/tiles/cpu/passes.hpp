// Tile kernels for a processor whose threads run whole groups as vectors.
#pragma once

#include "dsl/ir/function.hpp"
#include "jit/passes/tiles/layout.hpp"

namespace kerjit::jit::tiles::cpu {

struct vector_unit {
  int lanes;  ///< Of 32 bits.
  int registers;
};

/// Gives each product operands of the type that it sums in, and reads and writes a column-major array along
/// its columns. Assumes settled shapes, and keeps them. With `in_pairs`, operands of bfloat16 stay so, and
/// the right one becomes a transposition or a part that nothing else uses, whose rows are then stored in
/// pairs.
ir::function orient_tiles(const ir::function& f, bool in_pairs);

/// A program becomes a work-group that is one vector wide. Its tiles lie in work-group memory, neighbouring
/// statements of one shape share a loop, and a product keeps a block of sums in registers. With `is_checked`,
/// barriers tell the checker that the lanes run together.
ir::function lower_tiles(const ir::function& f, const thread_layout& order, vector_unit unit,
                         bool is_checked);

}  // namespace kerjit::jit::tiles::cpu
