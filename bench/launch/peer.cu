#include <cudaTypedefs.h>

#include "bench/launch/peer.hpp"
#include "bench/support/peer.cuh"

namespace kerjit::bench {
namespace {

constexpr int side = 1024;
constexpr unsigned block = 256;

template <overlap How>
__global__ void step_kernel(float* to, const float* from, int count, float scale) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  wait_for_predecessor<How>();
  if (i < count) to[i] = from[i] * scale + 1.0f;
}

// One warp for each row, 16 bytes at a time.
template <overlap How>
__global__ void __launch_bounds__(block)
    multiply_kernel(float* __restrict__ y, const float4* __restrict__ matrix, const float4* x) {
  const int row = blockIdx.x * (block / 32) + threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  float4 weights[side / 128];
#pragma unroll
  for (int n = 0; n < side / 128; ++n) weights[n] = matrix[row * (side / 4) + n * 32 + lane];
  wait_for_predecessor<How>();
  float sum = 0;
#pragma unroll
  for (int n = 0; n < side / 128; ++n) {
    const float4 w = weights[n];
    const float4 v = How == overlap::none ? __ldg(&x[n * 32 + lane]) : x[n * 32 + lane];
    sum += w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
  }
  sum = warp_sum(sum);
  if (lane == 0) y[row] = sum;
}

}  // namespace

struct cuda_peer::state {
  cudaStream_t stream = nullptr;
  using by_overlap = std::array<cudaFunction_t, overlaps.size()>;
  by_overlap step{};
  by_overlap multiply{};
  PFN_cuLaunchKernelEx_v11060 launch_kernel = nullptr;

  template <overlap... How>
  void find_kernels() {
    (check(
         cudaGetFuncBySymbol(&step[static_cast<int>(How)], reinterpret_cast<const void*>(step_kernel<How>))),
     ...);
    (check(cudaGetFuncBySymbol(&multiply[static_cast<int>(How)],
                               reinterpret_cast<const void*>(multiply_kernel<How>))),
     ...);
  }

  void launch(const by_overlap& functions, overlap how, unsigned blocks, void** arguments) const {
    CUlaunchAttribute early{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{blocks, 1, 1, block, 1, 1, 0, stream, &early, how == overlap::none ? 0U : 1U};
    check(launch_kernel(&config, functions[static_cast<int>(how)], arguments, nullptr));
  }
};

cuda_peer::cuda_peer() : state_{std::make_unique<state>()} {
  state_->stream = get();
  cudaMemPool_t pool = nullptr;
  cuuint64_t keep_all = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  state_->find_kernels<overlap::none, overlap::at_end, overlap::after_wait, overlap::early>();
  check(cudaGetDriverEntryPointByVersion("cuLaunchKernelEx", reinterpret_cast<void**>(&state_->launch_kernel),
                                         11060, cudaEnableLegacyStream));
}

cuda_peer::~cuda_peer() = default;

void cuda_peer::step(float* to, const float* from, int count, float scale, overlap how) {
  void* arguments[]{&to, &from, &count, &scale};
  state_->launch(state_->step, how, (count + block - 1) / block, arguments);
}

void cuda_peer::multiply(float* y, const float* matrix, const float* x, overlap how) {
  void* arguments[]{&y, &matrix, &x};
  state_->launch(state_->multiply, how, side / (block / 32), arguments);
}

void cuda_peer::copy(void* to, const void* from, std::size_t size_bytes) {
  check(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDefault, state_->stream));
}

void cuda_peer::clear(void* to, std::size_t size_bytes) {
  check(cudaMemsetAsync(to, 0, size_bytes, state_->stream));
}

void cuda_peer::allocate_and_free(std::size_t size_bytes) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, size_bytes, state_->stream));
  check(cudaFreeAsync(memory, state_->stream));
}

}  // namespace kerjit::bench
