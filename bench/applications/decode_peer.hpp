// A token of a 4-bit transformer, written in CUDA with a kernel for each operation, and built by nvcc for two
// shapes.
#pragma once

#include <functional>
#include <vector>

#include "bench/support/cuda_stream.hpp"

namespace kerjit::bench {

/// As device addresses. A matrix has signed nibbles, row by row, and the embeddings and the caches are
/// `half`.
struct peer_model {
  struct matrix {
    const void* blocks;
    const void* scales;
  };
  struct layer {
    const float *attention_gain, *ffn_gain;
    matrix qkv, output, gate_and_up, down;
    void *keys, *values;
  };

  int width;
  const void* embeddings;
  std::vector<layer> layers;
  const float* final_gain;
  matrix classifier;

  int *position, *tokens;
  float* logits;
};

/// Each launches the kernels of one token. They share out the matrices' rows in different ways.
std::vector<std::function<void()>> peer_decoders(const peer_model& model, const cuda_stream& stream,
                                                 overlap how);

}  // namespace kerjit::bench
