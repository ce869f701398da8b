#include "runtime/cuda/graph_nodes.hpp"

#include <cstring>
#include <variant>

#include "runtime/cuda/kernel_call.hpp"
#include "runtime/cuda/loop_test.hpp"

namespace kerjit::backend::cuda {
namespace {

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

class node_adder {
 public:
  node_adder(const gpu& on, CUgraph root, const counter_source& counter_for)
      : gpu_{on}, api_{on.api()}, counter_for_{counter_for}, open_{{root}} {}

  std::vector<CUgraphNode> run(std::span<const command> commands, std::span<const edge> edges) && {
    auto next = edges.begin();
    for (const command& work : commands) {
      CUgraph around = open_.back().graph;
      CUgraphNode entry = std::visit([&](const auto& each) { return add(each); }, work);
      const auto* launch = std::get_if<launch_command>(&work);
      for (; next != edges.end() && next->to + 1 == nodes_.size(); ++next) {
        const command& earlier = commands[next->from];
        if (std::holds_alternative<loop_start>(earlier)) continue;
        const auto* end = std::get_if<loop_end>(&earlier);
        add_edge(api_, around, nodes_[next->from - (end != nullptr ? end->length : 0)], entry,
                 launch != nullptr && launch->overlaps);
      }
    }
    return std::move(nodes_);
  }

 private:
  struct body {
    CUgraph graph;
    CUgraphConditionalHandle condition = 0;
  };

  // Each `add` notes the command's node, and returns the one at which its edges arrive.

  CUgraphNode add(const launch_command& launch) {
    kernel_call call{gpu_, launch, counter_for_(nodes_.size(), launch)};
    CUgraphNode node = add_kernel(call.node(), "add a launch to a graph");
    for (const CUlaunchAttribute& attribute : std::span{call.config().attrs, call.config().numAttrs}) {
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        continue;  // Here it is an edge.
      api_.check(api_.graph_kernel_node_set_attribute(node, attribute.id, &attribute.value),
                 "add a launch to a graph");
    }
    return nodes_.emplace_back(node);
  }

  CUgraphNode add(const copy_command& copy) {
    const CUDA_MEMCPY3D parameters = describe(copy);
    api_.check(api_.graph_add_memcpy_node(&nodes_.emplace_back(), open_.back().graph, nullptr, 0, &parameters,
                                          gpu_.context()),
               "add a copy to a graph");
    return nodes_.back();
  }

  CUgraphNode add(const fill_command& fill) {
    if (kernel_call::is_kernel(fill))
      return nodes_.emplace_back(add_kernel(kernel_call{gpu_, fill}.node(), "add a fill to a graph"));
    const CUDA_MEMSET_NODE_PARAMS parameters = describe(fill);
    api_.check(api_.graph_add_memset_node(&nodes_.emplace_back(), open_.back().graph, nullptr, 0, &parameters,
                                          gpu_.context()),
               "add a fill to a graph");
    return nodes_.back();
  }

  CUgraphNode add(const loop_start& /*start*/) {
    CUgraph around = open_.back().graph;
    CUgraphNodeParams parameters{};
    parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    CUDA_CONDITIONAL_NODE_PARAMS& loop = parameters.conditional;
    api_.check(api_.graph_conditional_handle_create(&loop.handle, around, gpu_.context(), 1,
                                                    CU_GRAPH_COND_ASSIGN_DEFAULT),
               "add a loop to a graph");
    loop.type = CU_GRAPH_COND_TYPE_WHILE;
    loop.size = 1;
    loop.ctx = gpu_.context();
    api_.check(api_.graph_add_node(&nodes_.emplace_back(), around, nullptr, nullptr, 0, &parameters),
               "add a loop to a graph");
    CUgraphNode entry = nodes_.back();
    // A condition gets its default once for each launch of the whole graph, and an inner loop starts more
    // often.
    if (open_.size() > 1) {
      entry = add_test({loop.handle, nullptr, nullptr});
      add_edge(api_, around, entry, nodes_.back());
    }
    open_.push_back({loop.phGraph_out[0], loop.handle});
    return entry;
  }

  CUgraphNode add(const loop_end& end) {
    nodes_.push_back(add_test({open_.back().condition, end.flag, end.has_failed}));
    open_.pop_back();
    return nodes_.back();
  }

  CUgraphNode add_test(loop_test test) {
    void* argument = &test;
    return add_kernel({gpu_.loop_test_kernel(), 1, 1, 1, 1, 1, 1, 0, &argument, nullptr, nullptr, nullptr},
                      "add a loop to a graph");
  }

  CUgraphNode add_kernel(const CUDA_KERNEL_NODE_PARAMS& parameters, std::string_view action) {
    CUgraphNode node = nullptr;
    api_.check(api_.graph_add_kernel_node(&node, open_.back().graph, nullptr, 0, &parameters), action);
    return node;
  }

  const gpu& gpu_;
  const driver& api_;
  const counter_source& counter_for_;
  std::vector<body> open_;
  std::vector<CUgraphNode> nodes_;
};

}  // namespace

bool can_be_node(const gpu& on, const command& work) {
  if (const auto* copy = std::get_if<copy_command>(&work)) return !copy->is_between_peers();
  if (const auto* fill = std::get_if<fill_command>(&work))
    return !kernel_call::is_kernel(*fill) || on.has_wide_fill_kernel(nullptr);
  return std::holds_alternative<launch_command>(work) || on.api().has_loops();
}

std::vector<CUgraphNode> add_nodes(const gpu& on, CUgraph to, std::span<const command> commands,
                                   std::span<const edge> edges, const counter_source& counter_for) {
  return node_adder{on, to, counter_for}.run(commands, edges);
}

void add_edge(const driver& api, CUgraph in, CUgraphNode from, CUgraphNode to, bool overlaps) {
  CUgraphEdgeData kind{};
  if (overlaps) {
    kind.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    kind.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  // One at a time: given an array of both kinds, driver 580 lets nodes start early across full edges too.
  api.check(api.graph_add_dependencies(in, &from, &to, &kind, 1), "order a graph");
}

CUresult patch_node(const gpu& on, CUgraphExec in, CUgraphNode node, const command& work,
                    std::uint32_t counter) {
  const driver& api = on.api();
  const auto patch_kernel = [&](kernel_call&& call) {
    const CUDA_KERNEL_NODE_PARAMS parameters = call.node();
    return api.graph_exec_kernel_node_set_params(in, node, &parameters);
  };
  if (const auto* launch = std::get_if<launch_command>(&work)) return patch_kernel({on, *launch, counter});
  if (const auto* copy = std::get_if<copy_command>(&work)) {
    const CUDA_MEMCPY3D parameters = describe(*copy);
    return api.graph_exec_memcpy_node_set_params(in, node, &parameters, on.context());
  }
  const auto& fill = std::get<fill_command>(work);
  if (kernel_call::is_kernel(fill)) return patch_kernel({on, fill});
  const CUDA_MEMSET_NODE_PARAMS parameters = describe(fill);
  return api.graph_exec_memset_node_set_params(in, node, &parameters, on.context());
}

}  // namespace kerjit::backend::cuda
