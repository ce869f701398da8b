// Commands as an executable CUDA graph.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

/// Each command `can_be_node`.
class graph {
 public:
  graph(const gpu& on, std::span<const command> commands, std::span<const edge> edges);

  /// As `backend::graph::update`.
  bool update(std::span<const command> before, std::span<const command> after);
  /// Likewise for the nth command alone, which is no loop's start or end. Call it in a relaxed scope.
  bool patch(std::size_t n, const command& work);

  [[nodiscard]] CUgraphExec executable() const { return executable_.get(); }

 private:
  /// The driver can patch a copy or a fill only to memory of the kind that it was built with.
  [[nodiscard]] std::array<memory_place, 2> places_of(const command& work) const;
  std::uint32_t counter_for(std::size_t node, const launch_command& launch);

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
