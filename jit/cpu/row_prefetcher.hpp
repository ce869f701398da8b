// Emits the prefetches of a swept kernel.
//
// The processor's own prefetcher falls behind where a kernel follows many rows at once. Only the leading ones
// come from memory, and those are asked for a few kilobytes ahead: further along a long row, and else in a
// later one, as what follows a row may be no part of the grid.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "jit/cpu/spell.hpp"

namespace kerjit::jit::cpu {

class row_prefetcher {
 public:
  row_prefetcher(ir::rewriter& out, std::span<const row_step> steps, std::uint32_t width);

  /// Those for which `aim` needs the spell's first values.
  void mark_addresses(std::vector<bool>& wanted) const;
  /// At the start of each spell.
  void aim(spell& from, ir::value start);
  /// Before the original's access, in the packet that starts at the item `first`.
  void prefetch_for(ir::value access, ir::value first);

 private:
  [[nodiscard]] std::int64_t step_of(ir::value access) const;

  ir::rewriter& out_;
  std::span<const row_step> steps_;
  std::int64_t width_;
  /// By leading access: a u64, the address that the row's item 0 would ask for.
  std::map<ir::value, ir::value> targets_;
};

}  // namespace kerjit::jit::cpu
