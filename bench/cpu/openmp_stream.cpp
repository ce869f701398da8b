#include "bench/cpu/openmp_stream.hpp"

#include <sys/mman.h>

#include <new>

namespace kerjit::bench {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
/// Keeps the three arrays in different cache sets.
constexpr std::int64_t padding = 8 * 1031;

std::size_t bytes_for(std::int64_t elements) {
  return (3 * sizeof(double) * static_cast<std::size_t>(elements)) + huge_page_bytes;
}

void for_all(std::int64_t size, auto body) {
#pragma omp parallel for simd firstprivate(body)
  for (std::int64_t i = 0; i < size; ++i) body(i);
}

}  // namespace

openmp_stream::openmp_stream(std::int64_t elements)
    : size_{elements},
      memory_{std::aligned_alloc(huge_page_bytes, bytes_for(elements)), std::free},
      a_{static_cast<double*>(memory_.get())},
      b_{a_ + elements + padding},
      c_{b_ + elements + padding} {
  if (!memory_) throw std::bad_alloc{};
  ::madvise(a_, bytes_for(elements), MADV_HUGEPAGE);
  for_all(size_, [this](std::int64_t i) {
    a_[i] = 0.1;
    b_[i] = 0.2;
    c_[i] = 0.0;
  });
}

void openmp_stream::copy() {
  for_all(size_, [a = a_, c = c_](std::int64_t i) { c[i] = a[i]; });
}
void openmp_stream::mul(double scalar) {
  for_all(size_, [scalar, b = b_, c = c_](std::int64_t i) { b[i] = scalar * c[i]; });
}
void openmp_stream::add() {
  for_all(size_, [a = a_, b = b_, c = c_](std::int64_t i) { c[i] = a[i] + b[i]; });
}
void openmp_stream::triad(double scalar) {
  for_all(size_, [scalar, a = a_, b = b_, c = c_](std::int64_t i) { a[i] = b[i] + (scalar * c[i]); });
}

double openmp_stream::dot() const {
  const double* a = a_;
  const double* b = b_;
  double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (std::int64_t i = 0; i < size_; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace kerjit::bench
