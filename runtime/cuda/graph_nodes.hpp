// Commands as the nodes of a CUDA graph.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

/// CUDA has no node for a peer copy, and a wide fill's node would have to load its kernel.
bool can_be_node(const gpu& on, const command& work);

/// Gives a `kernel_call`'s counter for the nth command.
using counter_source = std::function<std::uint32_t(std::size_t n, const launch_command& launch)>;

/// Adds a node for each command, and returns them. A `loop_start`'s stands for its whole loop. Call it in a
/// relaxed scope, as the next too.
std::vector<CUgraphNode> add_nodes(const gpu& on, CUgraph to, std::span<const command> commands,
                                   std::span<const edge> edges, const counter_source& counter_for);

void add_edge(const driver& api, CUgraph in, CUgraphNode from, CUgraphNode to, bool overlaps = false);

/// Makes the node of a launch, a copy or a fill run this one of its kind.
CUresult patch_node(const gpu& on, CUgraphExec in, CUgraphNode node, const command& work,
                    std::uint32_t counter);

}  // namespace kerjit::backend::cuda
