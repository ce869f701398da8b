// CUB's radix sort, whose temporary storage is allocated beforehand.
#pragma once

#include <functional>

#include "bench/support/cuda_stream.hpp"

namespace kerjit::bench {

/// Of keys alone if there are no values.
std::function<void()> cub_sort(const cuda_stream& stream, float* keys_to, int* values_to, const float* keys,
                               const int* values, int count);

}  // namespace kerjit::bench
