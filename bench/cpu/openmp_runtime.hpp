// What a program does without a queue. With `all`, on all threads.
#pragma once

#include <cstddef>

namespace kerjit::bench::openmp_runtime {

/// to = from * scale + 1
void step(bool all, float* to, const float* from, float scale, std::size_t count);
void copy(bool all, float* to, const float* from, std::size_t count);
void fill(bool all, float* to, float value, std::size_t count);

}  // namespace kerjit::bench::openmp_runtime
