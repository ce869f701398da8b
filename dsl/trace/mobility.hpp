// The shape of a trace's statement list, and how far an expression can move along it.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "dsl/trace/graph.hpp"

namespace kerjit::trace {

/// The gap before the statement with this index.
using gap = std::uint32_t;
inline constexpr gap nowhere = ~gap{0};

/// Its graph has been through `resolve_storage`.
class mobility {
 public:
  explicit mobility(const graph& g);

  /// The last gap in its own region, up to `needed_at`, at which the node still gives the same value.
  /// A load stays ahead of a loop unless it is to pass it.
  [[nodiscard]] gap latest(node_id n, gap needed_at, bool passes_loops = false) const;
  /// From where on, in its own region, it gives that value and is sure to be reached. Its operands are not
  /// considered.
  [[nodiscard]] gap earliest(node_id n) const;
  [[nodiscard]] bool share_a_region(gap a, gap b) const { return region_at_[a] == region_at_[b]; }

 private:
  [[nodiscard]] ir::opcode op_at(gap p) const { return g_.nodes[g_.statements[p]].op; }
  [[nodiscard]] gap deadline(node_id n, bool passes_loops) const;
  /// Where the variable that this node reads is written; empty for any other node.
  [[nodiscard]] std::span<const gap> writes_seen_by(node_id n) const;

  void find_regions();
  void find_memory_deadlines();
  void find_memory_starts();

  const graph& g_;
  gap end_;
  std::vector<gap> region_at_;     ///< The marker that opened the region around each gap.
  std::vector<gap> entry_;         ///< By marker: the statement that begins it, an else's being its if.
  std::vector<gap> memory_start_;  ///< By gap: how early and how late a load that was made there can be.
  std::vector<gap> memory_deadline_;
  std::vector<gap> next_write_;
  std::unordered_map<node_id, std::vector<gap>> writes_;
};

}  // namespace kerjit::trace
