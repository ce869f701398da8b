#include "runtime/cuda/spliced_graph.hpp"

#include <algorithm>

#include "runtime/backend/loops.hpp"
#include "runtime/cuda/graph_nodes.hpp"

namespace kerjit::backend::cuda {
namespace {

/// Pieces run one after another, so the edges between them are not needed.
std::vector<edge> edges_within(std::span<const edge> edges, std::size_t first, std::size_t size) {
  const auto start = static_cast<std::uint32_t>(first);
  std::vector<edge> own;
  for (auto next = std::ranges::lower_bound(edges, start, {}, &edge::to);
       next != edges.end() && next->to < first + size; ++next) {
    if (next->from >= start) own.push_back({next->from - start, next->to - start});
  }
  return own;
}

}  // namespace

spliced_graph::spliced_graph(const gpu& on, std::span<const command> commands, std::span<const edge> edges)
    : gpu_{on} {
  for (std::size_t first = 0; first < commands.size(); first += pieces_.back().size) {
    const std::span rest = commands.subspan(first);
    std::size_t size = 0;
    while (size < rest.size() && can_be_nodes(next_whole(rest.subspan(size))))
      size += next_whole(rest.subspan(size)).size();
    if (size == 0) {
      pieces_.push_back({first, next_whole(rest).size(), nullptr});
    } else {
      pieces_.push_back(
          {first, size,
           std::make_unique<cuda::graph>(on, rest.first(size), edges_within(edges, first, size))});
    }
  }
}

bool spliced_graph::can_be_nodes(std::span<const command> commands) const {
  return std::ranges::all_of(commands, [&](const command& each) { return can_be_node(gpu_, each); });
}

bool spliced_graph::update(std::span<const command> before, std::span<const command> after) {
  return std::ranges::all_of(pieces_, [&](const piece& each) {
    const std::span own = after.subspan(each.first, each.size);
    if (!each.native) return !can_be_nodes(own) && next_whole(after.subspan(each.first)).size() == each.size;
    return can_be_nodes(own) && each.native->update(before.subspan(each.first, each.size), own);
  });
}

bool spliced_graph::refresh(std::span<const command> commands, std::span<const std::uint32_t> changed) {
  const relaxed_scope scope{gpu_};
  return std::ranges::all_of(changed, [&](std::size_t n) {
    const piece& own = *std::prev(std::ranges::upper_bound(pieces_, n, {}, &piece::first));
    return own.native ? own.native->patch(n - own.first, commands[n])
                      : !can_be_nodes(commands.subspan(own.first, own.size));
  });
}

}  // namespace kerjit::backend::cuda
