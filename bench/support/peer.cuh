// What the hand-written CUDA peers share.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "bench/support/cuda_stream.hpp"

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

/// With programmatic dependent launch: the kernel may start before the one before it has ended.
template <class... Parameters, class... Arguments>
void launch_overlapping(cudaStream_t stream, void (*kernel)(Parameters...), dim3 grid, dim3 block,
                        Arguments... arguments) {
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, block, 0, stream, &overlap, 1};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// Load what earlier kernels write only after this, and not through a `__restrict__` pointer, whose loads may
/// be moved before it.
template <overlap How>
__device__ void wait_for_predecessor() {
#if __CUDA_ARCH__ >= 900
  if (How == overlap::early) cudaTriggerProgrammaticLaunchCompletion();
  // The test always passes. Without a branch, ptxas moves the wait ahead of the loads that come before it.
  if (How != overlap::none && gridDim.z == 1) cudaGridDependencySynchronize();
  if (How == overlap::after_wait) cudaTriggerProgrammaticLaunchCompletion();
#endif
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
