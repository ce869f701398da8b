// A decoder-only transformer of the Llama kind, with random 4-bit weights.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cmath>
#include <cstdint>
#include <vector>

namespace transformer {

namespace kj = kerjit;

struct shape {
  int layers;
  int width;
  int hidden;  ///< The feed-forward network's width.
  int heads;
  int kv_heads;
  int head_size;
  int context;
  int vocabulary;
};
KJ_STRUCT(shape, layers, width, hidden, heads, kv_heads, head_size, context, vocabulary)

inline constexpr shape large{32, 4096, 14336, 32, 8, 128, 4096, 32000};
inline constexpr shape small{12, 768, 2048, 12, 4, 64, 1024, 32000};
inline constexpr shape tiny{2, 256, 768, 4, 2, 64, 1024, 512};

inline constexpr float norm_epsilon = 1e-5F;
inline constexpr float rope_base = 10000;

/// This many weights, or activations, share a scale.
inline constexpr int block_size = 32;
/// Signed nibbles. A word's four low nibbles come first, then its four high ones.
using weight_block = kj::vec<std::uint32_t, 4>;

struct matrix {
  int rows;
  int columns;
  kj::buffer<weight_block> blocks;
  kj::buffer<kj::half> scales;
};

struct layer {
  kj::buffer<float> attention_gain;
  matrix qkv;  ///< The rows of the query heads, then of the key heads, then of the value heads.
  matrix output;
  kj::buffer<float> ffn_gain;
  matrix gate_and_up;
  matrix down;
  /// By head and position. They start random, as if a prompt had filled them.
  kj::buffer<kj::half> keys;
  kj::buffer<kj::half> values;
};

struct model {
  shape size;
  kj::buffer<kj::half> embeddings;
  std::vector<layer> layers;
  kj::buffer<float> final_gain;
  matrix classifier;
};

/// Makes parameters on the device, each from a seed of its own.
class random_parameters {
 public:
  explicit random_parameters(const kj::queue& q) : q_{q} {}

  template <class T>
  kj::buffer<T> normal(std::int64_t count, double mean, double deviation) {
    const auto draw = [](kj::var<std::int64_t> i, kj::var<int> seed) {
      return kj::random_stream{seed, i}.normal();
    };
    const kj::buffer<T> made{q_, count};
    q_.assign(made, mean + deviation * kj::elementwise(draw, kj::iota{count}, ++seed_));
    return made;
  }

  /// It multiplies the size of a vector's elements by about `gain`.
  matrix weights(int rows, int columns, double gain) {
    const auto draw = [](kj::var<std::int64_t> i, kj::var<int> seed) {
      return kj::random_stream{seed, i}.bits4();
    };
    const std::int64_t count = std::int64_t{rows} * columns / block_size;
    const kj::buffer<weight_block> blocks{q_, count};
    q_.assign(blocks, kj::elementwise(draw, kj::iota{count}, ++seed_));
    constexpr double mean_square_nibble = 21.5;
    return {rows, columns, blocks,
            normal<kj::half>(count, 0, gain / std::sqrt(mean_square_nibble * columns))};
  }

 private:
  kj::queue q_;
  int seed_ = 0;
};

inline model random_model(const kj::queue& q, const shape& s) {
  random_parameters random{q};
  const auto gain = [&] { return random.normal<float>(s.width, 1, 0.2); };
  const std::int64_t cached = std::int64_t{s.kv_heads} * s.context * s.head_size;
  const double branch = 1 / std::sqrt(s.layers);  // Keeps the sum of all layers' outputs near 1.
  std::vector<layer> layers;
  layers.reserve(s.layers);
  for (int n = 0; n < s.layers; ++n) {
    layers.push_back({.attention_gain = gain(),
                      .qkv = random.weights((s.heads + 2 * s.kv_heads) * s.head_size, s.width, 1),
                      .output = random.weights(s.width, s.width, branch),
                      .ffn_gain = gain(),
                      .gate_and_up = random.weights(2 * s.hidden, s.width, 1),
                      .down = random.weights(s.width, s.hidden, branch),
                      .keys = random.normal<kj::half>(cached, 0, 3),
                      .values = random.normal<kj::half>(cached, 0, 1)});
  }
  return {s, random.normal<kj::half>(std::int64_t{s.vocabulary} * s.width, 0, 1), layers, gain(),
          random.weights(s.vocabulary, s.width, 1)};
}

}  // namespace transformer
