// BabelStream's kernels in OpenMP, built for the host's instruction set, on huge pages like kerjit's buffers.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace kerjit::bench {

class openmp_stream {
 public:
  explicit openmp_stream(std::int64_t elements);

  void copy();
  void mul(double scalar);
  void add();
  void triad(double scalar);
  [[nodiscard]] double dot() const;

 private:
  std::int64_t size_;
  std::unique_ptr<void, decltype(&std::free)> memory_;
  double* a_;
  double* b_;
  double* c_;
};

}  // namespace kerjit::bench
