// A range in NVTX's "kerjit" domain, which Nsight Systems and Nsight Compute show.
#pragma once

#include <string>

namespace kerjit::backend::profiling {

/// Lasts as long as the object, on its thread. Does nothing in a build without CUDA.
class nvtx_range {
 public:
  explicit nvtx_range(const std::string& name);
  nvtx_range(const nvtx_range&) = delete;
  nvtx_range& operator=(const nvtx_range&) = delete;
  ~nvtx_range();
};

}  // namespace kerjit::backend::profiling
