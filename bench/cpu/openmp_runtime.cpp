#include "bench/cpu/openmp_runtime.hpp"

#include <algorithm>
#include <cstring>

#include "bench/support/openmp_shares.hpp"

namespace kerjit::bench::openmp_runtime {

using std::size_t;

void step(bool all, float* to, const float* from, float scale, size_t count) {
  for_each_share(all, count, [=](size_t begin, size_t end, size_t /*share*/) {
#pragma omp simd
    for (size_t i = begin; i < end; ++i) to[i] = from[i] * scale + 1;
  });
}

void copy(bool all, float* to, const float* from, size_t count) {
  for_each_share(all, count, [=](size_t begin, size_t end, size_t /*share*/) {
    std::memcpy(to + begin, from + begin, (end - begin) * sizeof(float));
  });
}

void fill(bool all, float* to, float value, size_t count) {
  for_each_share(all, count,
                 [=](size_t begin, size_t end, size_t /*share*/) { std::fill(to + begin, to + end, value); });
}

}  // namespace kerjit::bench::openmp_runtime
