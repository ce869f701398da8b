// Generates tokens. The position and the tokens stay on the device, so the host never has to wait for one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>

#include "attention.hpp"

namespace transformer {

inline const kj::kernel embed{
    "embed",
    [](kj::item<1> i, kj::span<float> x, kj::span<const kj::half> embeddings, kj::span<const int> tokens,
       kj::span<const int> position) { x[i] = embeddings[tokens[position[0]] * x.size() + i]; }};

inline constexpr int row_group = 256;

/// Every work-group sums the whole vector, which is quicker than telling the others.
inline const kj::kernel rms_norm{
    "rms norm", kj::properties{kj::work_group_size<row_group>},
    [](kj::nd_item<1> it, kj::span<std::int8_t> out, kj::span<float> scales, kj::span<const float> x,
       kj::span<const float> gain, kj::constant<int> width) {
      const auto i = it.get_global_id(0);
      const auto own = gain[i] * x[i];
      kj::var<float> squares = 0;
      for (const auto n : kj::loop(0, width / row_group)) {
        const auto each = x[n * row_group + it.get_local_id(0)];
        squares += each * each;
      }
      squares = kj::reduce_over_group(it.get_group(), squares, kj::plus{});
      quantize(out, scales, i, own * kj::rsqrt(squares / width + norm_epsilon));
    }};

inline const kj::kernel swiglu{"SwiGLU", kj::properties{kj::work_group_size<row_group>, kj::fast_math},
                               [](kj::nd_item<1> it, kj::span<std::int8_t> out, kj::span<float> scales,
                                  kj::span<const float> gate, kj::span<const float> up) {
                                 const auto i = it.get_global_id(0);
                                 quantize(out, scales, i, gate[i] / (1 + kj::exp(-gate[i])) * up[i]);
                               }};

inline constexpr int pick_group = 1024;

/// Appends the likeliest token.
inline const kj::kernel pick{
    "pick", kj::properties{kj::work_group_size<pick_group>},
    [](kj::nd_item<1> it, kj::span<int> tokens, kj::span<int> position, kj::span<const float> logits) {
      const auto quads = kj::reinterpret<kj::vec<float, 4>>(logits);
      kj::var<float> best = -std::numeric_limits<float>::infinity();
      kj::var<int> token = 0;
      for (const auto n : kj::loop(it.get_local_id(0), kj::cast<int>(quads.size()), pick_group)) {
        const auto quad = quads[n];
        for (int k = 0; k < 4; ++k) {
          token = kj::where(quad[k] > best, 4 * n + k, token);
          best = kj::max(best, quad[k]);
        }
      }
      const auto top = kj::reduce_over_group(it.get_group(), best, kj::maximum{});
      token = kj::reduce_over_group(
          it.get_group(), kj::where(best == top, token, std::numeric_limits<int>::max()), kj::minimum{});
      $if (it.get_group().leader()) tokens[++position[0]] = token;
    }};

class decoder {
 public:
  decoder(const kj::queue& q, const model& weights) : q_{q}, model_{weights}, s_{weights.size} {}

  /// The next step takes this token, at this position. It must leave room in the context for the steps that
  /// follow.
  void seek(int position, int token) {
    q_.fill(position_, position);
    q_.fill(tokens_.subspan(position, 1), token);
  }

  /// Queues the kernels of one token.
  void step() {
    q_.launch(embed, kj::range{s_.width}, x_, model_.embeddings, tokens_, position_);
    for (const layer& l : model_.layers) {
      normalize(l.attention_gain);
      apply(l.qkv, qkv_, false);
      q_.launch(rope, kj::range{(s_.heads + s_.kv_heads) * s_.head_size / 2}, qkv_, position_, s_.head_size);
      q_.launch(attend, kj::nd_range{{s_.kv_heads, chunks * attend_group}, {1, attend_group}}, by_chunk_,
                qkv_, l.keys, l.values, position_, s_);
      q_.launch(finish_head, kj::nd_range{s_.width, s_.head_size}, bytes_, scales_, l.keys, l.values,
                by_chunk_, qkv_, position_, s_);
      apply(l.output, x_, true);

      normalize(l.ffn_gain);
      apply(l.gate_and_up, hidden_, false);
      q_.launch(swiglu, kj::nd_range{s_.hidden, row_group}, bytes_, scales_, hidden_.subspan(0, s_.hidden),
                hidden_.subspan(s_.hidden));
      apply(l.down, x_, true);
    }
    normalize(model_.final_gain);
    apply(model_.classifier, logits_, false);
    q_.launch(pick, kj::nd_range{pick_group, pick_group}, tokens_, position_, logits_);
  }

  /// By position.
  [[nodiscard]] kj::view<const int> tokens() const { return tokens_; }
  /// Of the latest step.
  [[nodiscard]] kj::view<const float> logits() const { return logits_; }

 private:
  void normalize(const kj::buffer<float>& gain) {
    q_.launch(rms_norm, kj::nd_range{s_.width, row_group}, bytes_, scales_, x_, gain, s_.width);
  }

  /// Multiplies the vector that was quantized last.
  void apply(const matrix& m, const kj::buffer<float>& y, bool accumulates) {
    const int blocks = m.columns / block_size;
    const int lanes = std::gcd(blocks, blocks > 128 ? 64 : 32);
    // Two rows share their loads of the vector, which pays if there are still enough teams.
    const int rows = m.blocks.size() >= 1 << 19 ? 2 : 1;
    q_.launch(multiply, kj::nd_range{m.rows / rows * lanes, lanes > 32 ? lanes : multiply_group}, y, m.blocks,
              m.scales, bytes_, scales_, blocks, lanes, rows, accumulates);
  }

  kj::queue q_;
  model model_;
  shape s_;
  kj::buffer<int> position_{q_, 1};
  kj::buffer<int> tokens_{q_, s_.context + 1};
  kj::buffer<float> x_{q_, s_.width};
  kj::buffer<std::int8_t> bytes_{q_, s_.hidden};
  kj::buffer<float> scales_{q_, s_.hidden / block_size};
  kj::buffer<float> qkv_{q_, model_.layers[0].qkv.rows};
  kj::buffer<float> by_chunk_{q_, floats_by_chunk(s_)};
  kj::buffer<float> hidden_{q_, 2 * s_.hidden};
  kj::buffer<float> logits_{q_, s_.vocabulary};
};

}  // namespace transformer
