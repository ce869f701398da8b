// The weights of a model of the Llama architecture, on the device.
#pragma once

#include <kerjit/kerjit.hpp>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "config.hpp"

namespace transformer {

namespace kj = kerjit;

/// Weights as they are. The other kind of matrix is `four_bit_matrix`.
template <class T>
struct dense_matrix {
  using number = T;

  dense_matrix(kj::queue& /*unused*/, kj::strided_view<T, 2> rows) : weights{std::move(rows)} {}

  /// The right side of a product, with a column for each output.
  [[nodiscard]] kj::strided_view<T, 2> factor(kj::queue& /*unused*/) const { return transposed(weights); }

  kj::strided_view<T, 2> weights;
};

/// Writes the tensor that has this name in a checkpoint, and must have this shape.
template <class T>
using tensor_source = std::function<void(const std::string&, const std::vector<std::int64_t>&, kj::view<T>)>;

template <class Matrix>
struct model {
  using number = Matrix::number;

  struct layer {
    kj::buffer<number> attention_gain;
    Matrix qkv;  ///< The rows of the query heads, then of the key heads, then of the value heads.
    Matrix output;
    kj::buffer<number> ffn_gain;
    Matrix gate, up, down;
  };

  config size;
  kj::ndarray<number, 2> embeddings;
  std::vector<layer> layers;
  kj::buffer<number> final_gain;
  Matrix classifier;
};

template <class Matrix, class T = Matrix::number>
model<Matrix> load_model(kj::queue& q, const config& c, const tensor_source<T>& read) {
  const auto gain = [&](const std::string& name) {
    kj::buffer<T> all{q, c.width};
    read(name + ".weight", {c.width}, all);
    return all;
  };
  const auto rows = [&](const std::string& name, int outputs, int inputs) {
    kj::ndarray<T, 2> all{q, {outputs, inputs}};
    read(name + ".weight", {outputs, inputs}, all.elements());
    return all;
  };
  const auto qkv = [&](const std::string& prefix) {
    kj::ndarray<T, 2> all{q, {(c.heads + 2 * c.kv_heads) * c.head_size, c.width}};
    int first = 0;
    for (const auto& [name, heads] :
         {std::pair{"q_proj", c.heads}, {"k_proj", c.kv_heads}, {"v_proj", c.kv_heads}}) {
      const int count = heads * c.head_size;
      q.copy(rows(prefix + name, count, c.width), all.slice(kj::between{first, first + count}, kj::all));
      first += count;
    }
    // A checkpoint turns each element with one that is half a head away. Here they become neighbours.
    const auto turned = all.slice(kj::between{0, (c.heads + c.kv_heads) * c.head_size}, kj::all);
    q.assign(reshaped(turned, {-1, c.head_size / 2, 2, c.width}),
             transposed(reshaped(turned, {-1, 2, c.head_size / 2, c.width}), 1, 2));
    return all;
  };

  const auto embeddings = rows("model.embed_tokens", c.vocabulary, c.width);
  std::vector<typename model<Matrix>::layer> layers;
  for (int n = 0; n < c.layers; ++n) {
    const std::string prefix = "model.layers." + std::to_string(n) + ".";
    layers.push_back({.attention_gain = gain(prefix + "input_layernorm"),
                      .qkv = {q, qkv(prefix + "self_attn.")},
                      .output = {q, rows(prefix + "self_attn.o_proj", c.width, c.heads * c.head_size)},
                      .ffn_gain = gain(prefix + "post_attention_layernorm"),
                      .gate = {q, rows(prefix + "mlp.gate_proj", c.hidden, c.width)},
                      .up = {q, rows(prefix + "mlp.up_proj", c.hidden, c.width)},
                      .down = {q, rows(prefix + "mlp.down_proj", c.width, c.hidden)}});
  }
  return {c, embeddings, layers, gain("model.norm"),
          Matrix{q, c.ties_embeddings ? embeddings : rows("lm_head", c.vocabulary, c.width)}};
}

/// The activation of the feed-forward network, for array expressions and for kernels.
auto swiglu(const auto& gate, const auto& up) {
  return kj::fast::divide(gate, 1.0F + kj::fast::exp(-gate)) * up;
}

}  // namespace transformer
