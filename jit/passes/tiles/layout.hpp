// How a GPU's threads share the elements of a kernel's tiles.
//
// A kernel has one layout, which depends only on its tiles. It also fixes the order in which a reduction
// adds, so every device follows it there and all get the same bits.
#pragma once

#include <cstdint>

#include "dsl/ir/function.hpp"
#include "jit/passes/tiles/shapes.hpp"

namespace kerjit::jit::tiles {

inline constexpr int warp_size = 32;

/// Going along one axis, `run` neighbours lie in one thread, so many of those in the `lanes` of a warp, that
/// `turns` times over, and all that in each of several `warps`. Past this period the pattern repeats.
///
/// A reduction adds the elements that are a period apart in their order, and then those sums in pairs:
/// neighbours first, then neighbouring pairs, and so on.
struct axis_layout {
  int run = 1;
  int lanes = 1;
  int turns = 1;
  int warps = 1;

  [[nodiscard]] int period() const { return run * lanes * turns * warps; }
  [[nodiscard]] int threads() const { return lanes * warps; }
  /// The places along this axis that each thread has. Some may lie past the extent. All threads hold an
  /// extent of 1 alike.
  [[nodiscard]] int slots(int extent) const {
    return extent == 1 ? 1 : ir::divide_up(extent, period()) * run * turns;
  }
  /// How far a slot is from its thread's first.
  [[nodiscard]] int offset_of(int slot) const {
    return (slot / (run * turns) * period()) + (slot / run % turns * run * lanes) + (slot % run);
  }
  /// How far the last thread's first slot is from 0.
  [[nodiscard]] int last_start() const { return period() - (run * lanes * turns) + (run * (lanes - 1)); }
};

/// Lanes and warps are numbered along the columns first.
struct thread_layout {
  axis_layout rows;
  axis_layout columns;
  bool has_products = false;  ///< Then it is that of the matrix instructions' sums.

  [[nodiscard]] int warps() const { return rows.warps * columns.warps; }
  [[nodiscard]] int threads() const { return warps() * warp_size; }
  [[nodiscard]] int slots(shape of) const { return rows.slots(of.rows) * columns.slots(of.columns); }
  /// Whether several threads hold each element.
  [[nodiscard]] bool repeats(shape of) const {
    return (of.rows == 1 && rows.threads() > 1) || (of.columns == 1 && columns.threads() > 1);
  }
};

thread_layout choose_layout(const ir::function& f, const shapes& found);

/// The bits of the value that changes no other under a reduction.
std::uint64_t neutral_bits(ir::reduction how, ir::type t);

}  // namespace kerjit::jit::tiles
