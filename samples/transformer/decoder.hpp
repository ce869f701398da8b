// Runs a model. The position and the latest token stay on the device, so one recorded graph serves every
// step.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "four_bit_token.hpp"
#include "sampling.hpp"

namespace transformer {

inline const kj::kernel advance{"advance",
                                [](kj::item<1> /*only*/, kj::span<int> tokens, kj::span<int> position,
                                   kj::span<const std::int64_t> picked, kj::var<int> count) {
                                  tokens[0] = picked[0];
                                  position[0] += count;
                                }};

template <class Matrix>
class decoder {
  using T = Matrix::number;
  static constexpr bool has_four_bits = std::same_as<Matrix, four_bit_matrix>;

 public:
  decoder(const kj::queue& q, const model<Matrix>& weights, const sampling& how = {})
      : q_{q}, model_{weights}, c_{weights.size}, how_{how} {
    for (int n = 0; n < c_.layers; ++n) {
      // What lies ahead gets no weight, but must not be NaN.
      q_.fill(caches_.emplace_back(kj::ndarray<T, 3>{q_, {2 * c_.kv_heads, c_.context, c_.head_size}}), T{0});
    }
  }

  /// Starts a text, and picks the token that follows. The prompt has 1 to `context` tokens of the vocabulary.
  void prefill(std::span<const int> prompt) {
    for (int first = 0; first < std::ssize(prompt); first += chunk_) {
      const int count = std::min(chunk_, static_cast<int>(prompt.size()) - first);
      q_.fill(position_, first);
      q_.copy(prompt.subspan(first, count), tokens_.subspan(0, count));
      q_.batch([&] { forward(count); });
    }
  }

  /// Takes the token that was picked last, for which the context must have room, and picks the next.
  void step() { forward(1); }

  [[nodiscard]] kj::view<int> token() const { return tokens_.subspan(0, 1); }
  /// Where the next step puts that token.
  [[nodiscard]] kj::view<int> position() const { return position_; }
  [[nodiscard]] kj::view<float> logits() const { return logits_.elements(); }
  [[nodiscard]] const std::vector<kj::ndarray<T, 3>>& caches() const { return caches_; }

 private:
  void forward(int count) {
    const auto x = first_rows(x_, count);
    q_.assign(x, take(model_.embeddings, tokens_.subspan(0, count)));
    if constexpr (has_four_bits) {
      count == 1 ? four_bit_layers() : layers(x);
      const auto last = x_.elements().subspan((count - 1) * c_.width, c_.width);
      if (count > 1) start_norm(last, model_.final_gain);
      launch_product(q_, four_bit::classify, model_.classifier, 1, logits_, model_.classifier.squares,
                     normed_bytes_, c_.norm_epsilon);
    } else {
      layers(x);
      q_.assign(logits_, times(normed(x.slice(kj::between{count - 1, count}, kj::all), model_.final_gain),
                               model_.classifier));
    }
    q_.launch(advance, kj::range{1}, tokens_, position_, pick(q_, logits(), how_, position_), count);
  }

  void layers(const kj::strided_view<float, 2>& x) {
    const auto count = static_cast<int>(x.extent(0));
    const auto qkv = first_rows(qkv_, count);
    const auto mixed = first_rows(mixed_, count);
    const auto hidden = first_rows(hidden_, count);
    const auto by_head = [&](const auto& rows) {
      return reshaped(rows, {count, -1, c_.head_size}).strided();
    };
    for (int n = 0; n < c_.layers; ++n) {
      const auto& l = model_.layers[n];
      q_.assign(qkv, times(normed(x, l.attention_gain), l.qkv));
      q_.launch(place_heads<T>, kj::range{count, c_.heads + 2 * c_.kv_heads, c_.head_size / 2}, queries_,
                caches_[n], by_head(qkv), frequencies_, position_);
      if (count > 1) {
        const attention_tile tile{c_.head_size, tile_side_, tile_side_};
        q_.launch(attend_many<T>, kj::range{(count + tile.rows - 1) / tile.rows, c_.heads}, by_head(mixed),
                  queries_.slice(kj::between{0, count}, kj::all, kj::all), caches_[n], position_, tile);
      } else {
        attend_one(n);
        q_.launch(join_parts<T>, kj::range{c_.heads, c_.head_size}, by_head(mixed).slice(0, kj::all, kj::all),
                  means_, log_totals_, parts_);
      }
      q_.assign(x, x + times(mixed, l.output));
      const auto input = normed(x, l.ffn_gain);
      q_.assign(hidden, swiglu(times(input, l.gate), times(input, l.up)));
      q_.assign(x, x + times(hidden, l.down));
    }
  }

  void four_bit_layers() {
    const auto x = x_.elements().subspan(0, c_.width);
    start_norm(x, model_.layers[0].attention_gain);
    for (int n = 0; n < c_.layers; ++n) {
      const auto& l = model_.layers[n];
      launch_product(q_, four_bit::make_heads, l.qkv, 1, queries_, caches_[n], l.qkv.squares, normed_bytes_,
                     frequencies_, position_, c_.head_size, c_.norm_epsilon);
      attend_one(n);
      q_.launch(four_bit::join_parts, kj::nd_range{c_.heads * c_.head_size, block_size}, bytes_, means_,
                log_totals_, parts_, c_.head_size);
      launch_product(q_, four_bit::accumulate, l.output, 1, x, normed_bytes_, l.output.squares, bytes_,
                     l.ffn_gain);
      launch_product(q_, four_bit::activate, l.gate, 2, bytes_, l.gate.squares, l.up.squares, normed_bytes_,
                     c_.norm_epsilon);
      launch_product(q_, four_bit::accumulate, l.down, 1, x, normed_bytes_, l.down.squares, bytes_,
                     n + 1 < c_.layers ? model_.layers[n + 1].attention_gain : model_.final_gain);
    }
  }

  static auto first_rows(const auto& all, int count) { return all.slice(kj::between{0, count}, kj::all); }

  auto times(const kj::strided_view<T, 2>& rows, const Matrix& m) { return kj::matmul(rows, m.factor(q_)); }

  kj::strided_view<T, 2> normed(const kj::strided_view<float, 2>& x, const kj::buffer<T>& gain) {
    const auto out = first_rows(normed_, static_cast<int>(x.extent(0)));
    const auto mean_square = reduce(x * x, kj::plus{}, kj::along{1}) / static_cast<float>(c_.width);
    q_.assign(out, x * rsqrt(mean_square + c_.norm_epsilon) * gain);
    return out;
  }

  void start_norm(const kj::view<float>& x, const kj::buffer<T>& gain) {
    q_.launch(four_bit::start_norm, kj::nd_range{c_.width, block_size}, normed_bytes_, x, gain);
  }

  void attend_one(int layer) {
    const attention_tile tile{c_.head_size, (c_.heads / c_.kv_heads + 7) / 8 * 8, tile_side_};
    q_.launch(attend_in_parts<T>, kj::range{c_.kv_heads, parts_}, means_, log_totals_,
              queries_.slice(0, kj::all, kj::all), caches_[layer], position_, tile);
  }

  kj::queue q_;
  model<Matrix> model_;
  config c_;
  sampling how_;
  bool is_cpu_ = q_.get_device().kind() == kj::device_kind::cpu;
  /// The most tokens that go through the layers together.
  int chunk_ = std::min(c_.context, is_cpu_ ? 512 : 2048);
  /// Enough that one token's attention keeps the device busy.
  int parts_ = std::clamp(static_cast<int>(q_.get_device().compute_units()) / c_.kv_heads, 2, 16);
  /// The keys of one step of attention. Wide heads leave room for fewer.
  int tile_side_ =
      is_cpu_
          ? 64
          : static_cast<int>(std::min<std::size_t>(std::bit_floor(32768 / sizeof(T) / c_.head_size), 128));

  std::vector<kj::ndarray<T, 3>> caches_;
  kj::buffer<float> frequencies_{q_, c_.frequencies};
  kj::buffer<int> position_{q_, 1};
  kj::buffer<int> tokens_{q_, chunk_};
  kj::ndarray<float, 2> x_{q_, {chunk_, c_.width}};
  kj::ndarray<T, 2> normed_{q_, {chunk_, c_.width}};
  kj::ndarray<T, 2> qkv_{q_, {chunk_, (c_.heads + 2 * c_.kv_heads) * c_.head_size}};
  kj::ndarray<T, 3> queries_{q_, {chunk_, c_.heads, c_.head_size}};
  kj::ndarray<float, 3> means_{q_, {parts_, c_.heads, c_.head_size}};
  kj::ndarray<float, 2> log_totals_{q_, {parts_, c_.heads}};
  kj::ndarray<T, 2> mixed_{q_, {chunk_, c_.heads* c_.head_size}};
  kj::ndarray<T, 2> hidden_{q_, {chunk_, c_.hidden}};
  kj::ndarray<float, 2> logits_{q_, {1, c_.vocabulary}};
  kj::buffer<byte_block> normed_bytes_{q_, c_.width / block_size};
  kj::buffer<byte_block> bytes_{q_, std::max(c_.hidden, c_.heads* c_.head_size) / block_size};
};

}  // namespace transformer
