// Hand-written CUDA: the kernels, launched plainly or so that they overlap.
#pragma once

#include <cstddef>
#include <memory>

#include "bench/support/cuda_stream.hpp"

namespace kerjit::bench {

class cuda_peer : public cuda_stream {
 public:
  cuda_peer();
  cuda_peer(const cuda_peer&) = delete;
  cuda_peer& operator=(const cuda_peer&) = delete;
  ~cuda_peer();

  /// to = from * scale + 1, through cuLaunchKernelEx with nothing around it.
  void step(float* to, const float* from, int count, float scale, overlap how);

  /// y = matrix * x, for 1024 x 1024.
  void multiply(float* y, const float* matrix, const float* x, overlap how);

  void copy(void* to, const void* from, std::size_t size_bytes);
  void clear(void* to, std::size_t size_bytes);
  /// On the stream-ordered allocator, with a pool that keeps its memory.
  void allocate_and_free(std::size_t size_bytes);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace kerjit::bench
