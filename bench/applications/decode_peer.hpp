// The transformer sample's kernels, written in CUDA and built by nvcc for each of its GPU models.
#pragma once

#include <functional>
#include <vector>

#include "bench/support/cuda_stream.hpp"

namespace kerjit::bench {

/// The sample's model, as device addresses.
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
std::vector<std::function<void()>> peer_decoders(const peer_model& model, const cuda_stream& stream);

}  // namespace kerjit::bench
