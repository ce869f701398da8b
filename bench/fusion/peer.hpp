// The same work in CUDA C++, as graphs.
#pragma once

#include <array>
#include <functional>

#include "bench/support/cuda_stream.hpp"

namespace kerjit::bench::fused {

/// Each gives what launches its graph on the stream. Counts are multiples of 4, as threads move 16 bytes at a
/// time, and kernels are joined by programmatic edges.
std::function<void()> five_in_cuda(const cuda_stream& on, float* out,
                                   const std::array<const float*, 3>& sources,
                                   const std::array<float*, 4>& temporaries, int count);
std::function<void()> dependent_in_cuda(const cuda_stream& on, const std::array<float*, 2>& both, int count,
                                        int launches);

/// A while node around two sweeps, of which only the second finds its greatest change.
std::function<void()> jacobi_in_cuda(const cuda_stream& on, double* a, double* b, int side, double tolerance);

}  // namespace kerjit::bench::fused
