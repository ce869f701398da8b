// CUB's device-wide algorithms, on the default stream. Their temporary storage is allocated beforehand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace kerjit::bench::cub_peer {

using call = std::function<void()>;

call copy(void* to, const void* from, std::size_t size_bytes);
call sum(float* to, const float* from, int count);
call inclusive_sum(float* to, const float* from, int count);
call copy_above(float* to, std::int64_t* kept, const float* from, int count, float bound);
call histogram(std::uint32_t* counts, int bins, const int* keys, int count);
void wait();

}  // namespace kerjit::bench::cub_peer
