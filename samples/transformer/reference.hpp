// The same model on the host, straight from its definition. It does not round activations to 8 bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <span>
#include <vector>

#include "model.hpp"

namespace transformer::reference {

using vector = std::vector<float>;
/// A vector for each input.
using batch = std::vector<vector>;

struct input {
  int position;
  int token;
};

inline float dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

inline vector floats(kj::queue& q, const kj::view<kj::half>& memory) {
  const std::vector<kj::half> halves = q.read(memory);
  return {halves.begin(), halves.end()};
}

inline batch times(kj::queue& q, const matrix& m, const batch& xs) {
  const std::vector<weight_block> blocks = q.read(m.blocks);
  const vector scales = floats(q, m.scales);
  batch ys(xs.size());
  vector row(m.columns);
  for (std::size_t b = 0; b < blocks.size();) {
    for (auto weight = row.begin(); weight != row.end(); ++b) {
      for (const std::uint32_t word : blocks[b].lanes) {
        for (const int bit : {0, 8, 16, 24, 4, 12, 20, 28})
          *weight++ = scales[b] * static_cast<float>(static_cast<int>(word << (28 - bit)) >> 28);
      }
    }
    for (std::size_t n = 0; n < xs.size(); ++n) ys[n].push_back(dot(row, xs[n]));
  }
  return ys;
}

inline batch normalized(batch xs, const vector& gain) {
  for (vector& x : xs) {
    const float size = std::sqrt(dot(x, x) / static_cast<float>(x.size()) + norm_epsilon);
    std::ranges::transform(x, gain, x.begin(), [&](float each, float g) { return each / size * g; });
  }
  return xs;
}

inline void add(batch& xs, const batch& more) {
  for (std::size_t n = 0; n < xs.size(); ++n)
    std::ranges::transform(xs[n], more[n], xs[n].begin(), std::plus{});
}

inline void rotate(std::span<float> head, int position) {
  for (std::size_t n = 0; n < head.size(); n += 2) {
    const double angle =
        position * std::pow(double{rope_base}, -static_cast<double>(n) / static_cast<double>(head.size()));
    const auto turned = std::complex<double>{head[n], head[n + 1]} * std::polar(1.0, angle);
    head[n] = static_cast<float>(turned.real());
    head[n + 1] = static_cast<float>(turned.imag());
  }
}

inline vector attention(const shape& s, vector qkv, vector& keys, vector& values, int position) {
  const auto part = [&](vector& whole, std::size_t n) {
    return std::span{whole}.subspan(n * s.head_size, s.head_size);
  };
  for (int h = 0; h < s.heads + s.kv_heads; ++h) rotate(part(qkv, h), position);
  for (int h = 0; h < s.kv_heads; ++h) {
    std::ranges::copy(part(qkv, s.heads + h), part(keys, h * s.context + position).begin());
    std::ranges::copy(part(qkv, s.heads + s.kv_heads + h), part(values, h * s.context + position).begin());
  }
  vector out(s.width);
  for (int h = 0; h < s.heads; ++h) {
    const int first = h / (s.heads / s.kv_heads) * s.context;
    std::vector<double> weights(position + 1);
    for (int p = 0; p <= position; ++p)
      weights[p] = std::exp(dot(part(qkv, h), part(keys, first + p)) / std::sqrt(s.head_size));
    const double total = std::reduce(weights.begin(), weights.end());
    for (int p = 0; p <= position; ++p) {
      for (int n = 0; n < s.head_size; ++n)
        part(out, h)[n] += static_cast<float>(weights[p] / total) * part(values, first + p)[n];
    }
  }
  return out;
}

/// The logits of each input, given in turn to the model as it is now.
inline batch logits(kj::queue& q, const model& m, std::span<const input> inputs) {
  const shape& s = m.size;
  batch xs;
  for (const input& each : inputs)
    xs.push_back(floats(q, m.embeddings.subspan(std::size_t{1} * each.token * s.width, s.width)));
  for (const layer& l : m.layers) {
    vector keys = floats(q, l.keys);
    vector values = floats(q, l.values);
    batch mixed = times(q, l.qkv, normalized(xs, q.read(l.attention_gain)));
    for (std::size_t n = 0; n < xs.size(); ++n)
      mixed[n] = attention(s, mixed[n], keys, values, inputs[n].position);
    add(xs, times(q, l.output, mixed));

    batch hidden = times(q, l.gate_and_up, normalized(xs, q.read(l.ffn_gain)));
    for (vector& h : hidden) {
      for (int n = 0; n < s.hidden; ++n) h[n] *= h[s.hidden + n] / (1 + std::exp(-h[n]));
      h.resize(s.hidden);
    }
    add(xs, times(q, l.down, hidden));
  }
  return times(q, m.classifier, normalized(xs, q.read(m.final_gain)));
}

}  // namespace transformer::reference
