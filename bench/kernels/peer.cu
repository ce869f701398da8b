#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "bench/kernels/peer.hpp"
#include "bench/support/peer.cuh"

namespace kerjit::bench::peer {
namespace {

cudaStream_t stream;

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
            Arguments... arguments) {
  launch_on(stream, kernel, grid, block, shared_bytes, arguments...);
}

int blocks_for(int n) { return (n + 255) / 256; }

/// For blocks of 256.
template <class T>
__device__ T block_sum(T x, T (&partial)[8]) {
  x = warp_sum(x);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = x;
  __syncthreads();
  T total = 0;
  for (const T each : partial) total += each;
  return total;
}

__global__ void copy_kernel(double* __restrict__ c, const double* __restrict__ a, int n) {
  if (const int i = thread_id(); i < n) c[i] = a[i];
}

__global__ void mul_kernel(double* __restrict__ b, const double* __restrict__ c, double scalar, int n) {
  if (const int i = thread_id(); i < n) b[i] = scalar * c[i];
}

__global__ void add_kernel(double* __restrict__ c, const double* __restrict__ a, const double* __restrict__ b,
                           int n) {
  if (const int i = thread_id(); i < n) c[i] = a[i] + b[i];
}

template <class T>
__global__ void triad_kernel(T* __restrict__ a, const T* __restrict__ b, const T* __restrict__ c, T scalar,
                             int n) {
  if (const int i = thread_id(); i < n) a[i] = b[i] + scalar * c[i];
}

__global__ __launch_bounds__(256) void dot_kernel(double* __restrict__ sums, const double* __restrict__ a,
                                                  const double* __restrict__ b, int n) {
  __shared__ double partial[8];
  double sum = 0;
  for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = block_sum(sum, partial);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void scale_kernel(float* __restrict__ y, const float* __restrict__ x, int n) {
#pragma unroll 4
  for (int i = thread_id(); i < n; i += gridDim.x * blockDim.x) y[i] = 3 * x[i];
}

__global__ void laplacian_kernel(float* __restrict__ out, const float* __restrict__ in, int side) {
  const int x = thread_id() + 1;
  const int at = (blockIdx.y + 1) * side + x;
  if (x < side - 1) out[at] = in[at - 1] + in[at + 1] + in[at - side] + in[at + side] - 4 * in[at];
}

__global__ __launch_bounds__(256) void rms_norm_kernel(float* __restrict__ out, const float* __restrict__ in,
                                                       int columns) {
  __shared__ float partial[8];
  extern __shared__ float row[];
  const std::size_t start = std::size_t{blockIdx.x} * columns;
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += 256) {
    row[c] = in[start + c];
    sum += row[c] * row[c];
  }
  const float scale = rsqrtf(block_sum(sum, partial) / columns);
  for (int c = threadIdx.x; c < columns; c += 256) out[start + c] = row[c] * scale;
}

__global__ __launch_bounds__(256) void transpose_kernel(float* __restrict__ out, const float* __restrict__ in,
                                                        int side) {
  __shared__ float tile[32][33];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  for (int k = 0; k < 32; k += 8) tile[y + k][x] = in[(blockIdx.y * 32 + y + k) * side + blockIdx.x * 32 + x];
  __syncthreads();
  for (int k = 0; k < 32; k += 8)
    out[(blockIdx.x * 32 + y + k) * side + blockIdx.y * 32 + x] = tile[x][y + k];
}

__global__ __launch_bounds__(256) void matmul_kernel(float* __restrict__ c, const float* __restrict__ a,
                                                     const float* __restrict__ b, int side) {
  __shared__ __align__(16) float left[16][64];
  __shared__ __align__(16) float right[16][64];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * 64;
  const int column = blockIdx.x * 64;
  float sums[4][4] = {};
  for (int t = 0; t < side; t += 16) {
    for (int n = 0; n < 4; ++n) {
      left[x][y + 16 * n] = a[(row + y + 16 * n) * side + t + x];
      right[y][x + 16 * n] = b[(t + y) * side + column + x + 16 * n];
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k) {
      for (int n = 0; n < 16; ++n) sums[n / 4][n % 4] += left[k][4 * y + n / 4] * right[k][4 * x + n % 4];
    }
    __syncthreads();
  }
  for (int n = 0; n < 16; ++n) c[(row + 4 * y + n / 4) * side + column + 4 * x + n % 4] = sums[n / 4][n % 4];
}

__global__ __launch_bounds__(256) void last_block_kernel(float* total, float* partial, unsigned* done,
                                                         const float4* __restrict__ in, int quads) {
  __shared__ float first[8];
  __shared__ float second[8];
  __shared__ bool is_last;
  float sum = 0;
  for (int i = thread_id(); i < quads; i += gridDim.x * blockDim.x) {
    const float4 x = in[i];
    sum += (x.x + x.y) + (x.z + x.w);
  }
  sum = block_sum(sum, first);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicAdd(done, 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  sum = 0;
  for (int g = threadIdx.x; g < gridDim.x; g += 256) sum += partial[g];
  sum = block_sum(sum, second);
  if (threadIdx.x == 0) {
    *total = sum;
    *done = 0;
  }
}

__global__ __launch_bounds__(128) void q4_kernel(float* __restrict__ y, const uint4* __restrict__ weights,
                                                 const half* __restrict__ weight_scales,
                                                 const int4* __restrict__ x,
                                                 const float* __restrict__ x_scales, int blocks) {
  const int row = thread_id() / 32;
  float sum = 0;
  for (int b = threadIdx.x % 32; b < blocks; b += 32) {
    const uint4 w = weights[row * blocks + b];
    const int4 low = x[2 * b];
    const int4 high = x[2 * b + 1];
    const unsigned words[4]{w.x, w.y, w.z, w.w};
    const int bytes[8]{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    int product = 0;
    for (int k = 0; k < 8; ++k)
      product = __dp4a(static_cast<int>(words[k % 4] >> (k / 4 * 4) & 0x0f0f0f0f), bytes[k], product);
    sum += __half2float(weight_scales[row * blocks + b]) * x_scales[b] * product;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

struct alignas(16) eight {
  __nv_bfloat16 lanes[8];
};

__global__ __launch_bounds__(256) void layer_norm_kernel(eight* __restrict__ out,
                                                         const eight* __restrict__ in,
                                                         const eight* __restrict__ gain,
                                                         const eight* __restrict__ bias) {
  __shared__ float first[8];
  __shared__ float second[8];
  float x[16];
  float sum = 0;
  for (int part = 0; part < 2; ++part) {
    const eight loaded = in[blockIdx.x * 512 + part * 256 + threadIdx.x];
    for (int k = 0; k < 8; ++k) sum += x[8 * part + k] = __bfloat162float(loaded.lanes[k]);
  }
  const float mean = block_sum(sum, first) / 4096;
  float squares = 0;
  for (const float each : x) squares += (each - mean) * (each - mean);
  const float scale = rsqrtf(block_sum(squares, second) / 4096 + 1e-5f);
  for (int part = 0; part < 2; ++part) {
    const eight g = gain[part * 256 + threadIdx.x];
    const eight b = bias[part * 256 + threadIdx.x];
    eight result;
    for (int k = 0; k < 8; ++k) {
      result.lanes[k] = __float2bfloat16((x[8 * part + k] - mean) * scale * __bfloat162float(g.lanes[k]) +
                                         __bfloat162float(b.lanes[k]));
    }
    out[blockIdx.x * 512 + part * 256 + threadIdx.x] = result;
  }
}

__global__ void __launch_bounds__(256)
    nbody_kernel(float4* __restrict__ next, float4* __restrict__ velocities,
                 const float4* __restrict__ bodies, int count, float dt, float softening) {
  __shared__ float4 tile[256];
  const int i = thread_id();
  const float4 self = i < count ? bodies[i] : float4{};
  float3 pull{};
  for (int first = 0; first < count; first += 256) {
    tile[threadIdx.x] = first + threadIdx.x < count ? bodies[first + threadIdx.x] : float4{};
    __syncthreads();
#pragma unroll 16
    for (const float4 other : tile) {
      const float3 d{other.x - self.x, other.y - self.y, other.z - self.z};
      float closeness = softening + d.x * d.x + d.y * d.y + d.z * d.z;
      asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(closeness));
      const float strength = other.w * closeness * closeness * closeness;
      pull = {pull.x + strength * d.x, pull.y + strength * d.y, pull.z + strength * d.z};
    }
    __syncthreads();
  }
  if (i >= count) return;
  float4 v = velocities[i];
  velocities[i] = v = {v.x + dt * pull.x, v.y + dt * pull.y, v.z + dt * pull.z, v.w};
  next[i] = {self.x + dt * v.x, self.y + dt * v.y, self.z + dt * v.z, self.w};
}

__global__ void escape_kernel(int* __restrict__ steps, int width, int height, float left, float top,
                              float pixel, int max_steps) {
  const int column = thread_id(), row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;
  const float a = fmaf(column, pixel, left), b = fmaf(row, -pixel, top);
  float x = 0, y = 0;
  int n = 0;
  for (; n < max_steps && fmaf(x, x, __fmul_rn(y, y)) <= 4; ++n) {
    const float next_x = fmaf(x, x, a - __fmul_rn(y, y));
    y = fmaf(2 * x, y, b);
    x = next_x;
  }
  steps[row * width + column] = n;
}

}  // namespace

void use_stream(CUstream_st* shared) { stream = shared; }
void device_copy(void* to, const void* from, std::size_t size_bytes) {
  check(cudaMemcpyAsync(to, from, size_bytes, cudaMemcpyDeviceToDevice, stream));
}

void copy(double* c, const double* a, int n) { launch(copy_kernel, blocks_for(n), 256, 0, c, a, n); }
void mul(double* b, const double* c, double scalar, int n) {
  launch(mul_kernel, blocks_for(n), 256, 0, b, c, scalar, n);
}
void add(double* c, const double* a, const double* b, int n) {
  launch(add_kernel, blocks_for(n), 256, 0, c, a, b, n);
}
void dot(double* sums, const double* a, const double* b, int n, int groups) {
  launch(dot_kernel, groups, 256, 0, sums, a, b, n);
}

template <class T>
void triad(T* a, const T* b, const T* c, T scalar, int n) {
  launch(triad_kernel<T>, blocks_for(n), 256, 0, a, b, c, scalar, n);
}
template void triad(double*, const double*, const double*, double, int);
template void triad(float*, const float*, const float*, float, int);
template void triad(std::uint16_t*, const std::uint16_t*, const std::uint16_t*, std::uint16_t, int);
template void triad(std::uint8_t*, const std::uint8_t*, const std::uint8_t*, std::uint8_t, int);

void scale_by_grid_stride(float* y, const float* x, int n, int groups) {
  launch(scale_kernel, groups, 256, 0, y, x, n);
}
void laplacian(float* out, const float* in, int side) {
  launch(laplacian_kernel, dim3(blocks_for(side - 2), side - 2), 256, 0, out, in, side);
}

void rms_norm(float* out, const float* in, int rows, int columns) {
  launch(rms_norm_kernel, rows, 256, columns * sizeof(float), out, in, columns);
}
void transpose(float* out, const float* in, int side) {
  launch(transpose_kernel, dim3(side / 32, side / 32), dim3(32, 8), 0, out, in, side);
}
void matmul(float* c, const float* a, const float* b, int side) {
  launch(matmul_kernel, dim3(side / 64, side / 64), dim3(16, 16), 0, c, a, b, side);
}

void sum_in_last_block(float* total, float* partial, unsigned* done, const float* in, int quads, int groups) {
  launch(last_block_kernel, groups, 256, 0, total, partial, done, reinterpret_cast<const float4*>(in), quads);
}

void q4_matvec(float* y, const void* weights, const void* weight_scales, const void* x, const float* x_scales,
               int rows, int blocks) {
  launch(q4_kernel, rows / 4, 128, 0, y, static_cast<const uint4*>(weights),
         static_cast<const half*>(weight_scales), static_cast<const int4*>(x), x_scales, blocks);
}

void layer_norm(void* out, const void* in, const void* gain, const void* bias, int rows) {
  launch(layer_norm_kernel, rows, 256, 0, static_cast<eight*>(out), static_cast<const eight*>(in),
         static_cast<const eight*>(gain), static_cast<const eight*>(bias));
}

void nbody_step(void* next, void* velocities, const void* bodies, int count, float dt, float softening) {
  launch(nbody_kernel, blocks_for(count), 256, 0, static_cast<float4*>(next),
         static_cast<float4*>(velocities), static_cast<const float4*>(bodies), count, dt, softening);
}
void escape_times(int* steps, int width, int height, float left, float top, float pixel, int max_steps) {
  launch(escape_kernel, dim3((width + 15) / 16, (height + 15) / 16), dim3(16, 16), 0, steps, width, height,
         left, top, pixel, max_steps);
}

}  // namespace kerjit::bench::peer
