// Models for the transformer sample, with the shapes of published ones and random weights.
#pragma once

#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "bench/support/timing.hpp"
#include "samples/transformer/decoder.hpp"

namespace kerjit::bench {

inline transformer::config model_shape(int layers, int width, int hidden, int heads, int kv_heads,
                                       int vocabulary, int context) {
  return {.layers = layers,
          .width = width,
          .hidden = hidden,
          .heads = heads,
          .kv_heads = kv_heads,
          .head_size = width / heads,
          .vocabulary = vocabulary,
          .context = context,
          .ties_embeddings = false,
          .norm_epsilon = 1e-5F,
          .frequencies = transformer::rope_frequencies(width / heads, 10000),
          .end_tokens = {}};
}

/// As in llama_shapes.py: SmolLM2-135M and Llama-3.2-1B.
inline transformer::config shape_135m(int context) {
  return model_shape(30, 576, 1536, 9, 3, 49152, context);
}
inline transformer::config shape_1b(int context) {
  return model_shape(16, 2048, 8192, 32, 8, 128256, context);
}

/// Each product keeps the size of a vector's elements, and all layers' outputs add up to about as much.
template <class Matrix, class T = Matrix::number>
transformer::model<Matrix> random_model(queue& q, const transformer::config& c) {
  int seed = 0;
  return transformer::load_model<Matrix, T>(
      q, c, [&](const std::string& name, const auto& shape, view<T> into) {
        const bool is_gain = shape.size() == 1;
        const bool adds = name.ends_with("o_proj.weight") || name.ends_with("down_proj.weight");
        const float deviation = is_gain ? 0.2F
                                : name.find("embed") != std::string::npos
                                    ? 1.0F
                                    : 1 / std::sqrt(static_cast<float>(shape.back() * (adds ? c.layers : 1)));
        q.assign(into, (is_gain ? 1.0F : 0.0F) + (deviation * random_normal(++seed, {into.size()})));
      });
}

inline std::vector<int> any_prompt(int length) {
  std::vector<int> tokens(length);
  std::iota(tokens.begin(), tokens.end(), 1);
  return tokens;
}

/// The time for each of `count` steps from this position on.
template <class Matrix>
trial steps_from(queue& q, const transformer::decoder<Matrix>& d, int position, int count,
                 std::function<void()> step) {
  return [&q, &d, position, count, step = std::move(step)] {
    q.fill(d.position(), position);
    q.fill(d.token(), 1);
    q.wait();
    return timed([&] {
             for (int n = 0; n < count; ++n) step();
             q.wait();
           })() /
           count;
  };
}

}  // namespace kerjit::bench
