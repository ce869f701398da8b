// A command that runs as a kernel, in the driver's terms: the same for a stream and for a graph.
#pragma once

#include <boost/container/small_vector.hpp>

#include <array>
#include <vector>

#include "runtime/cuda/gpu.hpp"
#include "runtime/cuda/wide_fill.hpp"

namespace kerjit::backend::cuda {

/// Borrows a launch's arguments.
class kernel_call {
 public:
  /// Call it in a scope. `counter` is 0, or a lease's number if the launch `takes_tickets`.
  kernel_call(const gpu& on, const launch_command& launch, std::uint32_t counter);
  /// Only if `is_kernel`.
  kernel_call(const gpu& on, const fill_command& fill);
  kernel_call(const kernel_call&) = delete;
  kernel_call& operator=(const kernel_call&) = delete;
  ~kernel_call() = default;

  static bool takes_tickets(const launch_command& launch);
  static bool is_kernel(const fill_command& fill) { return fill.pattern_bytes > 4; }

  [[nodiscard]] const CUlaunchConfig& config() const { return config_; }
  [[nodiscard]] CUDA_KERNEL_NODE_PARAMS node();
  CUresult launch(const driver& api, CUstream stream);

 private:
  CUlaunchAttributeValue& add_attribute(CUlaunchAttributeID id);

  CUfunction function_;
  boost::container::small_vector<void*, 8> parameters_;
  std::vector<CUtensorMap> maps_;
  std::uint32_t counter_ = 0;
  wide_fill fill_{};
  CUlaunchConfig config_{};
  std::array<CUlaunchAttribute, 3> attributes_;  ///< Only the first `config_.numAttrs` are set.
};

}  // namespace kerjit::backend::cuda
