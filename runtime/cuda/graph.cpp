#include "runtime/cuda/graph.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/cuda/event.hpp"
#include "runtime/cuda/kernel_call.hpp"

namespace kerjit::backend::cuda {
namespace {

/// More branches gain nothing: the device then starts kernels as fast as it can.
constexpr std::size_t branches = 8;

CUDA_MEMCPY3D describe(const copy_command& copy) {
  CUDA_MEMCPY3D described{};
  described.srcMemoryType = described.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  described.srcDevice = reinterpret_cast<CUdeviceptr>(copy.from);
  described.dstDevice = reinterpret_cast<CUdeviceptr>(copy.to);
  described.WidthInBytes = copy.size_bytes;
  described.Height = described.Depth = 1;
  return described;
}

CUDA_MEMSET_NODE_PARAMS describe(const fill_command& fill) {
  unsigned value = 0;
  std::memcpy(&value, fill.pattern.data(), fill.pattern_bytes);
  return {reinterpret_cast<CUdeviceptr>(fill.to), 0, value, fill.pattern_bytes, fill.count, 1};
}

/// Whether a node, with its attributes and edges, can be patched from one to the other.
bool is_same_node(const command& a, const command& b) {
  if (a.index() != b.index()) return false;
  if (const auto* fill = std::get_if<fill_command>(&a)) {
    return kernel_call::is_kernel(*fill) == kernel_call::is_kernel(std::get<fill_command>(b));
  }
  const auto* x = std::get_if<launch_command>(&a);
  const auto* y = std::get_if<launch_command>(&b);
  return x == nullptr ||
         (x->cluster == y->cluster && x->root_sync == y->root_sync && x->overlaps == y->overlaps &&
          x->concurrent == y->concurrent && kernel_call::takes_tickets(*x) == kernel_call::takes_tickets(*y));
}

/// Copies and fills never count as unchanged: their addresses may have been freed and mapped anew.
bool is_unchanged(const command& a, const command& b) {
  const auto* x = std::get_if<launch_command>(&a);
  const auto* y = std::get_if<launch_command>(&b);
  return x != nullptr && x->code == y->code && x->groups == y->groups && x->local_size == y->local_size &&
         x->local_bytes == y->local_bytes &&
         std::memcmp(x->arguments.data(), y->arguments.data(), x->arguments.size()) == 0;
}

}  // namespace

graph::graph(const gpu& on, std::span<const command> commands)
    : gpu_{on}, api_{on.api()}, blueprint_{nullptr, {&on}}, executable_{nullptr, {&on}} {
  const relaxed_scope scope{on};
  CUgraph blueprint = nullptr;
  api_.check(api_.graph_create(&blueprint, 0), "create a graph");
  blueprint_.reset(blueprint);
  for (const command& each : commands) {
    nodes_.push_back(std::visit([&](const auto& c) { return add(c); }, each));
    places_.push_back(places_of(each));
  }
  connect(commands);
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

CUgraphNode graph::add(const launch_command& launch) {
  kernel_call call{gpu_, launch, counter_for(nodes_.size(), launch)};
  const CUDA_KERNEL_NODE_PARAMS parameters = call.node();
  CUgraphNode node = nullptr;
  api_.check(api_.graph_add_kernel_node(&node, blueprint_.get(), nullptr, 0, &parameters),
             "add a launch to a graph");
  for (const CUlaunchAttribute& attribute : std::span{call.config().attrs, call.config().numAttrs}) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      continue;  // Here it is an edge.
    api_.check(api_.graph_kernel_node_set_attribute(node, attribute.id, &attribute.value),
               "add a launch to a graph");
  }
  return node;
}

CUgraphNode graph::add(const copy_command& copy) {
  const CUDA_MEMCPY3D parameters = describe(copy);
  CUgraphNode node = nullptr;
  api_.check(api_.graph_add_memcpy_node(&node, blueprint_.get(), nullptr, 0, &parameters, gpu_.context()),
             "add a copy to a graph");
  return node;
}

CUgraphNode graph::add(const fill_command& fill) {
  CUgraphNode node = nullptr;
  if (kernel_call::is_kernel(fill)) {
    kernel_call call{gpu_, fill};
    const CUDA_KERNEL_NODE_PARAMS parameters = call.node();
    api_.check(api_.graph_add_kernel_node(&node, blueprint_.get(), nullptr, 0, &parameters),
               "add a fill to a graph");
  } else {
    const CUDA_MEMSET_NODE_PARAMS parameters = describe(fill);
    api_.check(api_.graph_add_memset_node(&node, blueprint_.get(), nullptr, 0, &parameters, gpu_.context()),
               "add a fill to a graph");
  }
  return node;
}

void graph::add_edge(CUgraphNode from, CUgraphNode to, bool overlaps) {
  CUgraphEdgeData kind{};
  if (overlaps) {
    kind.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    kind.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  // One at a time: given an array of both kinds, driver 580 lets nodes start early across full edges too.
  api_.check(api_.graph_add_dependencies(blueprint_.get(), &from, &to, &kind, 1), "order a graph");
}

void graph::connect(std::span<const command> commands) {
  std::vector<CUgraphNode> ends;    // The last node of each open branch.
  std::vector<CUgraphNode> before;  // What the branches start after.
  std::size_t position = 0;         // In the current run of concurrent launches.
  for (std::size_t n = 0; n < commands.size(); ++n) {
    const auto* launch = std::get_if<launch_command>(&commands[n]);
    position = launch != nullptr && launch->concurrent ? position + 1 : 0;
    if (position == 0) before = std::exchange(ends, {});
    if (position < branches) {
      for (CUgraphNode each : before)
        add_edge(each, nodes_[n], position == 0 && launch != nullptr && launch->overlaps);
      ends.push_back(nodes_[n]);
    } else {
      add_edge(std::exchange(ends[position % branches], nodes_[n]), nodes_[n], true);
    }
  }
}

bool graph::update(std::span<const command> before, std::span<const command> after) {
  if (!std::ranges::equal(before, after, is_same_node)) return false;
  const relaxed_scope scope{gpu_};
  for (std::size_t n = 0; n < after.size(); ++n) {
    if (is_unchanged(before[n], after[n])) continue;
    if (places_of(after[n]) != places_[n]) return false;
    if (std::visit([&](const auto& c) { return patch(n, c); }, after[n]) != CUDA_SUCCESS) return false;
  }
  return true;
}

CUresult graph::patch(std::size_t n, const launch_command& launch) {
  kernel_call call{gpu_, launch, counter_for(n, launch)};
  const CUDA_KERNEL_NODE_PARAMS parameters = call.node();
  return api_.graph_exec_kernel_node_set_params(executable(), nodes_[n], &parameters);
}

CUresult graph::patch(std::size_t n, const copy_command& copy) {
  const CUDA_MEMCPY3D parameters = describe(copy);
  return api_.graph_exec_memcpy_node_set_params(executable(), nodes_[n], &parameters, gpu_.context());
}

CUresult graph::patch(std::size_t n, const fill_command& fill) {
  if (kernel_call::is_kernel(fill)) {
    kernel_call call{gpu_, fill};
    const CUDA_KERNEL_NODE_PARAMS parameters = call.node();
    return api_.graph_exec_kernel_node_set_params(executable(), nodes_[n], &parameters);
  }
  const CUDA_MEMSET_NODE_PARAMS parameters = describe(fill);
  return api_.graph_exec_memset_node_set_params(executable(), nodes_[n], &parameters, gpu_.context());
}

}  // namespace kerjit::backend::cuda
