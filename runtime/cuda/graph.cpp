#include "runtime/cuda/graph.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/cuda/event.hpp"
#include "runtime/cuda/graph_nodes.hpp"
#include "runtime/cuda/kernel_call.hpp"

namespace kerjit::backend::cuda {
namespace {

/// Whether a node, with its attributes and edges, can be patched from one to the other.
bool is_same_node(const command& a, const command& b) {
  if (a.index() != b.index()) return false;
  if (const auto* end = std::get_if<loop_end>(&a)) return *end == std::get<loop_end>(b);
  if (const auto* fill = std::get_if<fill_command>(&a)) {
    return kernel_call::is_kernel(*fill) == kernel_call::is_kernel(std::get<fill_command>(b));
  }
  const auto* x = std::get_if<launch_command>(&a);
  const auto* y = std::get_if<launch_command>(&b);
  return x == nullptr ||
         (x->cluster == y->cluster && x->root_sync == y->root_sync && x->overlaps == y->overlaps &&
          kernel_call::takes_tickets(*x) == kernel_call::takes_tickets(*y));
}

/// Copies and fills never count as unchanged: their addresses may have been freed and mapped anew.
bool is_unchanged(const command& a, const command& b) {
  if (std::holds_alternative<loop_start>(a) || std::holds_alternative<loop_end>(a)) return true;
  const auto* x = std::get_if<launch_command>(&a);
  const auto* y = std::get_if<launch_command>(&b);
  return x != nullptr && x->code == y->code && x->groups == y->groups && x->local_size == y->local_size &&
         x->local_bytes == y->local_bytes &&
         std::memcmp(x->arguments.data(), y->arguments.data(), x->arguments.size()) == 0;
}

}  // namespace

graph::graph(const gpu& on, std::span<const command> commands, std::span<const edge> edges)
    : gpu_{on}, api_{on.api()}, blueprint_{nullptr, {&on}}, executable_{nullptr, {&on}} {
  const relaxed_scope scope{on};
  CUgraph blueprint = nullptr;
  api_.check(api_.graph_create(&blueprint, 0), "create a graph");
  blueprint_.reset(blueprint);
  nodes_ = add_nodes(on, blueprint, commands, edges,
                     [&](std::size_t n, const launch_command& launch) { return counter_for(n, launch); });
  for (const command& each : commands) places_.push_back(places_of(each));
  CUgraphExec executable = nullptr;
  api_.check(api_.graph_instantiate_with_flags(&executable, blueprint, 0), "instantiate a graph");
  executable_.reset(executable);
}

std::array<memory_place, 2> graph::places_of(const command& work) const {
  const auto place_of = [&](const void* memory) {
    return gpu_.place_of(reinterpret_cast<std::uintptr_t>(memory));
  };
  if (const auto* copy = std::get_if<copy_command>(&work)) return {place_of(copy->to), place_of(copy->from)};
  if (const auto* fill = std::get_if<fill_command>(&work)) return {place_of(fill->to), {}};
  return {};
}

std::uint32_t graph::counter_for(std::size_t node, const launch_command& launch) {
  if (!kernel_call::takes_tickets(launch)) return 0;
  // A graph may be destroyed while it runs.
  if (!end_) end_ = mark_end_of(gpu_, blueprint_.get());
  return counters_.try_emplace(node, gpu_.counters(), end_).first->second.number();
}

bool graph::update(std::span<const command> before, std::span<const command> after) {
  if (!std::ranges::equal(before, after, is_same_node)) return false;
  const relaxed_scope scope{gpu_};
  for (std::size_t n = 0; n < after.size(); ++n) {
    if (!is_unchanged(before[n], after[n]) && !patch(n, after[n])) return false;
  }
  return true;
}

bool graph::patch(std::size_t n, const command& work) {
  const auto* launch = std::get_if<launch_command>(&work);
  return places_of(work) == places_[n] &&
         patch_node(gpu_, executable(), nodes_[n], work, launch != nullptr ? counter_for(n, *launch) : 0) ==
             CUDA_SUCCESS;
}

}  // namespace kerjit::backend::cuda
