#include "bench/arrays/cub_sort.hpp"

#include <cub/device/device_radix_sort.cuh>

#include "bench/support/peer.cuh"

namespace kerjit::bench {

std::function<void()> cub_sort(const cuda_stream& stream, float* keys_to, int* values_to, const float* keys,
                               const int* values, int count) {
  return with_storage([=, on = stream.get()](void* storage, std::size_t& size_bytes) {
    return values == nullptr
               ? cub::DeviceRadixSort::SortKeys(storage, size_bytes, keys, keys_to, count, 0, 32, on)
               : cub::DeviceRadixSort::SortPairs(storage, size_bytes, keys, keys_to, values, values_to, count,
                                                 0, 32, on);
  });
}

}  // namespace kerjit::bench
