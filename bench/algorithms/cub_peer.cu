#include "bench/algorithms/cub_peer.hpp"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "bench/support/peer.cuh"

namespace kerjit::bench::cub_peer {
namespace {

struct above {
  __device__ bool operator()(float x) const { return x > bound; }
  float bound;
};

}  // namespace

call copy(void* to, const void* from, std::size_t size_bytes) {
  return [=] { check(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDeviceToDevice)); };
}

call sum(float* to, const float* from, int count) {
  return with_storage([=](void* storage, std::size_t& size_bytes) {
    return cub::DeviceReduce::Sum(storage, size_bytes, from, to, count);
  });
}

call inclusive_sum(float* to, const float* from, int count) {
  return with_storage([=](void* storage, std::size_t& size_bytes) {
    return cub::DeviceScan::InclusiveSum(storage, size_bytes, from, to, count);
  });
}

call copy_above(float* to, std::int64_t* kept, const float* from, int count, float bound) {
  return with_storage([=](void* storage, std::size_t& size_bytes) {
    return cub::DeviceSelect::If(storage, size_bytes, from, to, kept, count, above{bound});
  });
}

call histogram(std::uint32_t* counts, int bins, const int* keys, int count) {
  return with_storage([=](void* storage, std::size_t& size_bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, size_bytes, keys, counts, bins + 1, 0, bins, count);
  });
}

void wait() { check(cudaDeviceSynchronize()); }

}  // namespace kerjit::bench::cub_peer
