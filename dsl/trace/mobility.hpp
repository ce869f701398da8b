// The shape of a trace's statement list, and how far an expression can move along it.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "dsl/trace/graph.hpp"

namespace kerjit::trace {

/// The gap before the statement with this index.
using position = std::uint32_t;
inline constexpr position nowhere = ~position{0};

/// Its graph has been through `resolve_storage`.
class timeline {
 public:
  explicit timeline(const graph& g);

  /// The last position in its own region, up to `needed_at`, at which the node still gives the same value.
  /// A load stays ahead of a loop unless it is to pass it.
  [[nodiscard]] position latest(node_id n, position needed_at, bool passes_loops = false) const;
  /// From where on, in its own region, it gives that value and is sure to be reached. Its operands are not
  /// considered.
  [[nodiscard]] position earliest(node_id n) const;
  [[nodiscard]] bool share_a_region(position a, position b) const { return region_at_[a] == region_at_[b]; }

 private:
  [[nodiscard]] ir::opcode op_at(position p) const { return g_.nodes[g_.statements[p]].op; }
  [[nodiscard]] position deadline(node_id n, bool passes_loops) const;
  /// Where the variable that this node reads is written; empty for any other node.
  [[nodiscard]] std::span<const position> writes_seen_by(node_id n) const;

  void find_regions();
  void find_memory_deadlines();
  void find_memory_starts();

  const graph& g_;
  position end_;
  std::vector<position> region_at_;     ///< The marker that opened the region around each gap.
  std::vector<position> entry_;         ///< By marker: the statement that begins it, an else's being its if.
  std::vector<position> memory_start_;  ///< By gap: how early and how late a load that was made there can be.
  std::vector<position> memory_deadline_;
  std::vector<position> next_write_;
  std::unordered_map<node_id, std::vector<position>> writes_;
};

}  // namespace kerjit::trace
