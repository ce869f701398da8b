// The values that pass between a long kernel's pieces, and where in private memory each waits.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/analysis/gpu/pieces.hpp"

namespace kerjit::jit {

/// Whether it is the same throughout an item, so that any piece can be given it.
bool is_fixed(const ir::instruction& in);

/// Whether it is an address made of fixed values, which is cheaper to compute again than to pass.
bool is_fixed_address(const ir::function& f, ir::value v);

/// Where a value is made: an `extract` together with its operand.
inline ir::value birth_of(const ir::function& f, ir::value v) {
  return f[v].op == ir::opcode::extract ? f.operand(v, 0) : v;
}

struct crossings {
  static constexpr std::uint32_t no_slot = ~0U;

  crossings(const ir::function& f, const piece_map& pieces);

  [[nodiscard]] bool crosses(ir::value v) const { return slot[v] != no_slot; }

  /// For each result and variable that another piece uses, its offset in the frame. Lifetimes that do not
  /// meet share one.
  std::vector<std::uint32_t> slot;
  std::uint32_t frame_bytes = 0;
};

}  // namespace kerjit::jit
