// What the hand-written CUDA peers share.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace kerjit::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

/// For the driver's and the libraries' statuses.
inline void check(int status) {
  if (status != 0) throw std::runtime_error{"CUDA failed with status " + std::to_string(status)};
}

template <class T>
std::shared_ptr<T> allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

template <class... Parameters, class... Arguments>
void launch_on(cudaStream_t stream, void (*kernel)(Parameters...), dim3 grid, dim3 block,
               std::size_t shared_bytes, Arguments... arguments) {
  kernel<<<grid, block, shared_bytes, stream>>>(arguments...);
  check(cudaGetLastError());
}

__device__ inline int thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <int Lanes = 32, class T, class Op>
__device__ T warp_reduce(T x, Op op) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) x = op(x, __shfl_xor_sync(~0U, x, distance));
  return x;
}

template <int Lanes = 32, class T>
__device__ T warp_sum(T x) {
  return warp_reduce<Lanes>(x, [](T a, T b) { return a + b; });
}

/// One of CUB's algorithms, whose temporary storage is allocated beforehand.
template <class Algorithm>
auto with_storage(Algorithm run) {
  std::size_t size_bytes = 0;
  check(run(nullptr, size_bytes));
  return [=, storage = allocate<char>(size_bytes)]() mutable { check(run(storage.get(), size_bytes)); };
}

}  // namespace kerjit::bench
