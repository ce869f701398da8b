// Hand-written CUDA, built by nvcc. Each function launches on the stream that `use_stream` was given.
#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace kerjit::bench::peer {

void use_stream(CUstream_st* stream);
void device_copy(void* to, const void* from, std::size_t size_bytes);

void copy(double* c, const double* a, int n);
void mul(double* b, const double* c, double scalar, int n);
void add(double* c, const double* a, const double* b, int n);
template <class T>
void triad(T* a, const T* b, const T* c, T scalar, int n);
void dot(double* sums, const double* a, const double* b, int n, int groups);
void scale_by_grid_stride(float* y, const float* x, int n, int groups);
void laplacian(float* out, const float* in, int side);

void rms_norm(float* out, const float* in, int rows, int columns);
void transpose(float* out, const float* in, int side);
void matmul(float* c, const float* a, const float* b, int side);
void sum_in_last_block(float* total, float* partial, unsigned* done, const float* in, int quads, int groups);

/// Blocks of 32 weights, 4 bits each and a half-precision scale, times blocks of 32 bytes and a float scale.
void q4_matvec(float* y, const void* weights, const void* weight_scales, const void* x, const float* x_scales,
               int rows, int blocks);
/// Rows of 4096 bfloat16.
void layer_norm(void* out, const void* in, const void* gain, const void* bias, int rows);

void nbody_step(void* next, void* velocities, const void* bodies, int count, float dt, float softening);
void escape_times(int* steps, int width, int height, float left, float top, float pixel, int max_steps);

}  // namespace kerjit::bench::peer
