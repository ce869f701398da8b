// Hand-fused OpenMP loops, built for the host's own instruction set.
#pragma once

#include <cstddef>

namespace kerjit::bench::openmp_peer {

/// y = a * x + abs(z) * w - b
void expression(float* y, float a, const float* x, const float* z, const float* w, float b,
                std::size_t count);
float dot(const float* x, const float* z, std::size_t count);

}  // namespace kerjit::bench::openmp_peer
