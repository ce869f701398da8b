#include "bench/algorithms/openmp_peer.hpp"

#include <cmath>

namespace kerjit::bench::openmp_peer {

void expression(float* y, float a, const float* x, const float* z, const float* w, float b,
                std::size_t count) {
#pragma omp parallel for simd schedule(static)
  for (std::size_t i = 0; i < count; ++i) y[i] = a * x[i] + std::abs(z[i]) * w[i] - b;
}

float dot(const float* x, const float* z, std::size_t count) {
  float sum = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += x[i] * z[i];
  return sum;
}

}  // namespace kerjit::bench::openmp_peer
