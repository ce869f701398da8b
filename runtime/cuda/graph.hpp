// Commands as an executable CUDA graph.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

/// A chain, whose overlapping launches are joined by programmatic edges. Concurrent launches are dealt out
/// to several such chains.
class graph final : public backend::graph {
 public:
  graph(const gpu& on, std::span<const command> commands);

  bool update(std::span<const command> before, std::span<const command> after) override;

  [[nodiscard]] CUgraphExec executable() const { return executable_.get(); }

 private:
  /// The driver can patch a copy or a fill only to memory of the kind that it was built with.
  [[nodiscard]] std::array<memory_place, 2> places_of(const command& work) const;
  std::uint32_t counter_for(std::size_t node, const launch_command& launch);
  CUgraphNode add(const launch_command& launch);
  CUgraphNode add(const copy_command& copy);
  CUgraphNode add(const fill_command& fill);
  void add_edge(CUgraphNode from, CUgraphNode to, bool overlaps);
  void connect(std::span<const command> commands);

  CUresult patch(std::size_t n, const launch_command& launch);
  CUresult patch(std::size_t n, const copy_command& copy);
  CUresult patch(std::size_t n, const fill_command& fill);

  const gpu& gpu_;
  const driver& api_;
  owned<CUgraph, &driver::graph_destroy> blueprint_;  ///< Patches name their node through it.
  owned<CUgraphExec, &driver::graph_exec_destroy> executable_;
  std::vector<CUgraphNode> nodes_;
  std::vector<std::array<memory_place, 2>> places_;      ///< For each node.
  std::map<std::size_t, counter_pool::lease> counters_;  ///< By node.
  std::shared_ptr<const backend::event> end_;            ///< Only if it has counters.
};

}  // namespace kerjit::backend::cuda
