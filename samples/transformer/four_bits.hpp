// Matrices of 4-bit weights.
#pragma once

#include <kerjit/kerjit.hpp>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace transformer {

namespace kj = kerjit;

/// This many weights of a row, or elements of a vector, share a scale. It is also the size of a sub-group.
inline constexpr int block_size = 32;

/// A block of each of 32 rows, laid out so that a sub-group takes a row in each lane. A nibble n stands for
/// `(n - 8) * scale`. A word's four low nibbles come first, then its four high ones.
struct alignas(16) weight_square {
  std::uint32_t words[4][block_size];
  kj::half scales[block_size];
};
KJ_STRUCT(weight_square, words, scales)

constexpr int shift_of_nibble(int n) { return n % 4 * 8 + n % 8 / 4 * 4; }

/// The greatest weight of a block becomes -8 times the scale, so that all 16 values are used.
inline const kj::kernel quantize_weights{
    "quantize weights",
    [](kj::item<3> it, kj::mdspan<weight_square, 2> squares, kj::mdspan<const kj::bfloat16, 2> weights) {
      const auto row = min(it[0] * block_size + it[2], weights.extent(0) - 1);
      std::array<kj::var<float>, block_size> block;
      kj::var<float> extreme = 0;
      for (int n = 0; n < block_size; ++n) {
        block[n] = weights(row, it[1] * block_size + n);
        extreme = where(abs(block[n]) > abs(extreme) || isnan(block[n]), block[n], extreme);
      }
      const kj::var<kj::half> scale = extreme / -8;
      const auto inverse = where(scale != 0, 1.0F / scale, 0.0F);
      std::array<kj::var<std::uint32_t>, 4> words;
      for (int n = 0; n < block_size; ++n)
        words[n / 8] |= kj::cast<std::uint32_t>(min(block[n] * inverse + 8.5F, 15.0F)) << shift_of_nibble(n);
      auto& square = squares(it[0], it[1]);
      for (int n = 0; n < 4; ++n) square.words[n][it[2]] = words[n];
      square.scales[it[2]] = scale;
    }};

inline const kj::kernel expand_weights{
    "expand weights",
    [](kj::item<3> it, kj::mdspan<kj::bfloat16, 2> columns, kj::mdspan<const weight_square, 2> squares) {
      const auto& square = squares(it[1], it[0]);
      const kj::var<float> scale = square.scales[it[2]];
      for (int first = 0; first < block_size; first += 8) {
        const kj::var<int> word = square.words[first / 8][it[2]];
        for (int n = first; n < first + 8; ++n)
          columns(it[0] * block_size + n, it[1] * block_size + it[2]) =
              ((word >> shift_of_nibble(n) & 15) - 8) * scale;
      }
    }};

struct four_bit_matrix {
  using number = kj::bfloat16;

  four_bit_matrix(kj::queue& q, const kj::strided_view<number, 2>& weights)
      : rows{weights.extent(0)},
        squares{q, {(rows + block_size - 1) / block_size, weights.extent(1) / block_size}} {
    if (weights.extent(1) % block_size != 0) {
      throw std::runtime_error{
          "4-bit weights need widths that are multiples of 32, and this model has one of " +
          std::to_string(weights.extent(1))};
    }
    q.launch(quantize_weights, kj::range{squares.extent(0), squares.extent(1), block_size}, squares, weights);
  }

  /// The right side of a product with many tokens, which repay the time that it takes to expand the weights.
  [[nodiscard]] kj::strided_view<number, 2> factor(kj::queue& q) const {
    const kj::ndarray<number, 2> columns{q, {squares.extent(1) * block_size, squares.extent(0) * block_size}};
    q.launch(expand_weights, kj::range{squares.extent(1), squares.extent(0), block_size}, columns, squares);
    return columns.slice(kj::all, kj::between{0, rows});
  }

  std::int64_t rows;
  kj::ndarray<weight_square, 2> squares;
};

}  // namespace transformer
