// Hand-fused and vectorised loops, built for the host's own instruction set. With `all`, they run on all
// threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace kerjit::bench::openmp_peer {

using input = std::span<const float>;

/// y = a * x + abs(z) * w - b
void expression(bool all, float* y, float a, input x, const float* z, const float* w, float b);
float dot(bool all, input x, const float* z);
float maximum(bool all, input x);
std::size_t argmin(bool all, input x);
void inclusive_sum(bool all, float* out, input x);
void exclusive_sum(bool all, float* out, input x);
std::size_t copy_above(bool all, float* out, input x, float bound);
void histogram(bool all, std::span<std::uint32_t> counts, std::span<const int> keys);

struct matrix {
  const float* data;
  std::size_t rows;
  std::size_t columns;
};

void add_row(bool all, float* out, matrix m, const float* row);
void row_sums(bool all, float* out, matrix m);
void column_sums(bool all, float* out, matrix m);
void transpose(bool all, float* out, matrix m);

}  // namespace kerjit::bench::openmp_peer
