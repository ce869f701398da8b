#include "runtime/cuda/kernel_call.hpp"

#include <kerjit/error.hpp>

#include <cstring>
#include <string>

#include "runtime/cuda/module.hpp"
#include "runtime/cuda/tensor_map.hpp"

namespace kerjit::backend::cuda {
namespace {

using ir::divide_up;

/// The groups' own shape if that fits; else a grid with a few more blocks, for a `folded_grid` variant.
shape grid_for(const extents& groups, const extents& limit) {
  if (groups[0] <= limit[0] && groups[1] <= limit[1] && groups[2] <= limit[2]) return narrow(groups);
  const auto total = static_cast<std::int64_t>(product(groups));
  const bool keeps_width = groups[0] <= limit[0] && groups[1] * groups[2] <= limit[1] * limit[2];
  const std::int64_t rows = divide_up(total, keeps_width ? groups[0] : limit[0]);
  const std::int64_t planes = divide_up(rows, limit[1]);
  if (planes > limit[2]) throw error{errc::nd_range, "no CUDA grid has " + std::to_string(total) + " blocks"};
  const std::int64_t height = divide_up(rows, planes);
  return narrow({keeps_width ? groups[0] : divide_up(total, height * planes), height, planes});
}

}  // namespace

kernel_call::kernel_call(const gpu& on, const launch_command& launch, std::uint32_t counter)
    : function_{static_cast<const function*>(launch.code)->handle()},
      parameters_{const_cast<std::byte*>(launch.arguments.data())},
      counter_{counter} {
  const ir::metadata& kernel = static_cast<const function*>(launch.code)->metadata();
  maps_.reserve(kernel.tensor_maps.size());
  for (const ir::tensor_map& each : kernel.tensor_maps)
    parameters_.push_back(&maps_.emplace_back(encode(on.api(), kernel, each, launch.arguments)));
  if (kernel.tiling.takes_tickets) parameters_.push_back(&counter_);
  const auto [x, y, z] = grid_for(launch.groups, on.limits().max_groups);
  const auto [width, height, depth] = launch.local_size;
  const std::uint32_t shared_bytes =
      static_cast<const function*>(launch.code)->dynamic_bytes(launch.local_bytes);
  config_ = {x, y, z, width, height, depth, shared_bytes, nullptr, attributes_.data(), 0};
  if (launch.cluster[0] != 0) {
    add_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {launch.cluster[0], launch.cluster[1],
                                                                       launch.cluster[2]};
  }
  if (launch.root_sync) add_attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (launch.overlaps) {
    add_attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }
}

kernel_call::kernel_call(const gpu& on, const fill_command& fill)
    : function_{on.wide_fill_kernel()},
      parameters_{&fill_},
      fill_{fill.to, fill.count * fill.pattern_bytes / 8, 0, 0} {
  constexpr unsigned threads = 256;
  constexpr unsigned words_per_thread = 4;
  std::memcpy(&fill_.even, fill.pattern.data(), 8);
  std::memcpy(&fill_.odd, fill.pattern.data() + fill.pattern_bytes - 8, 8);
  const auto blocks =
      static_cast<unsigned>(divide_up(static_cast<std::int64_t>(fill_.words), threads * words_per_thread));
  config_ = {blocks, 1, 1, threads, 1, 1, 0, nullptr, nullptr, 0};
}

bool kernel_call::takes_tickets(const launch_command& launch) {
  return static_cast<const function*>(launch.code)->metadata().tiling.takes_tickets;
}

CUlaunchAttributeValue& kernel_call::add_attribute(CUlaunchAttributeID id) {
  CUlaunchAttribute& added = attributes_[config_.numAttrs++] = {};
  added.id = id;
  return added.value;
}

CUDA_KERNEL_NODE_PARAMS kernel_call::node() {
  return {function_,          config_.gridDimX,  config_.gridDimY,  config_.gridDimZ,
          config_.blockDimX,  config_.blockDimY, config_.blockDimZ, config_.sharedMemBytes,
          parameters_.data(), nullptr,           nullptr,           nullptr};
}

CUresult kernel_call::launch(const driver& api, CUstream stream) {
  config_.hStream = stream;
  return api.launch_kernel_ex(&config_, function_, parameters_.data(), nullptr);
}

}  // namespace kerjit::backend::cuda
