// Products of 4-bit matrices and 8-bit vectors.
#pragma once

#include <cstdint>

#include "model.hpp"

namespace transformer {

/// Stores element `i` as 8 bits. The items of a sub-group hold one block, and agree on its scale.
inline void quantize(kj::span<std::int8_t> bytes, kj::span<float> scales, kj::var<std::int64_t> i,
                     kj::var<float> x) {
  const kj::sub_group block;
  const auto top = kj::reduce_over_group(block, kj::abs(x), kj::maximum{});
  bytes[i] = kj::rint(x * kj::fast::divide(127.0F, top));
  $if (block.leader()) scales[i / block_size] = top * (1.0F / 127);
}

/// Two nested loops, fully unrolled, so that the arrays that they index stay in registers.
template <class Action>
void for_each_pair(kj::var<int> slow_count, kj::var<int> fast_count, Action action) {
  kj::unroll();
  for (const auto slow : kj::loop(0, slow_count)) {
    kj::unroll();
    for (const auto fast : kj::loop(0, fast_count)) action(slow, fast);
  }
}

using byte_block = kj::vec<std::int32_t, 8>;

/// Sixteen times the dot product: in the upper half of a byte, a nibble keeps its sign.
inline kj::var<int> scaled_dot(const kj::var<weight_block>& weights, const kj::var<byte_block>& x) {
  kj::var<int> sum = 0;
  for (std::size_t n = 0; n < 4; ++n) {
    sum = kj::dp4a(kj::cast<int>(weights[n] << 4 & 0xf0f0f0f0), x[2 * n], sum);
    sum = kj::dp4a(kj::cast<int>(weights[n] & 0xf0f0f0f0), x[2 * n + 1], sum);
  }
  return sum;
}

inline constexpr int multiply_group = 128;

/// `y = W x`, or `y += W x`. A team of `lanes` items takes `rows` rows. Nothing in flight writes the weights,
/// so kerjit loads them while the kernel that makes `x` is still running.
inline const kj::kernel multiply{
    "multiply", [](kj::nd_item<1> it, kj::span<float> y, kj::span<const weight_block> weights,
                   kj::span<const kj::half> weight_scales, kj::span<const std::int8_t> x,
                   kj::span<const float> x_scales, kj::constant<int> blocks, kj::constant<int> lanes,
                   kj::constant<int> rows, kj::constant<bool> accumulates) {
      kj::require_work_group_size({kj::where(lanes > 32, lanes, multiply_group)});
      const auto lane = it.get_local_id(0) % lanes;
      const auto first_row = it.get_global_id(0) / lanes * rows;
      kj::private_array<float> sums{rows};
      for_each_pair(rows, blocks / lanes, [&](auto r, auto n) {
        const auto b = n * lanes + lane;
        const auto own = (first_row + r) * blocks + b;
        sums[r] +=
            weight_scales[own] * x_scales[b] * scaled_dot(weights[own], kj::reinterpret<byte_block>(x)[b]);
      });
      kj::unroll();
      for (const auto r : kj::loop(0, rows)) {
        const auto before = kj::where(accumulates && lane == 0, y[first_row + r], 0.0F);
        const auto sum =
            $cond(lanes > 32, kj::reduce_over_group(it.get_group(), sums[r], kj::plus{}),
                  kj::reduce_over_group(it.get_sub_group(), sums[r], kj::plus{}, kj::segment_width{lanes}));
        sums[r] = before + sum / 16;
      }
      $if (lane == 0) {
        for (const auto r : kj::loop(0, rows)) y[first_row + r] = sums[r];
      }
    }};

}  // namespace transformer
