// The kernels that take one token through 4-bit weights.
//
// Memory idles during a short kernel, so each product also does what follows it, and quantizes the input of
// the next. An RMS norm is split: the kernel before it applies the gain, and the one after it divides its own
// results.
#pragma once

#include "attention.hpp"
#include "four_bit_product.hpp"
#include "model.hpp"

namespace transformer::four_bit {

using layout = kj::constant<product_layout>;
using weights = kj::span<const weight_square>;
using input = kj::span<const byte_block>;
using output = kj::span<byte_block>;
using gains = kj::span<const kj::bfloat16>;

inline const kj::kernel start_norm{"4 bits: start a norm",
                                   [](kj::nd_item<1> it, output y, kj::span<const float> x, gains gain) {
                                     const auto i = it.get_global_id(0);
                                     quantize(y[i / block_size], x[i] * gain[i], x[i]);
                                   }};

inline const kj::kernel make_heads{
    "4 bits: make heads",
    [](kj::nd_item<1> it, layout s, kj::mdspan<kj::bfloat16, 3> queries, kj::mdspan<kj::bfloat16, 3> cache,
       weights w, input x, kj::span<const float> frequencies, kj::span<const int> position,
       kj::constant<int> head_size, kj::var<float> epsilon) {
      multiply<1>(it, s, {w}, x, [&](auto row, auto sums, auto mean_square) {
        const auto own = sums[0] * rsqrt(mean_square + epsilon);
        const auto next = kj::permute_group_by_xor(it.get_sub_group(), own, 1);
        $if (row % 2 == 0 && row / head_size < queries.extent(1) + cache.extent(0))
          place_pair(queries, cache, frequencies, position[0], 0, row / head_size, row % head_size / 2, own,
                     next);
      });
    }};

inline const kj::kernel join_parts{
    "4 bits: join parts",
    [](kj::nd_item<1> it, output y, kj::mdspan<const float, 3> means, kj::mdspan<const float, 2> log_totals,
       kj::constant<int> parts, kj::constant<int> head_size) {
      const auto i = kj::cast<int>(it.get_global_id(0));
      quantize(y[i / block_size], joined(means, log_totals, parts, i / head_size, i % head_size));
    }};

/// Adds the product to `residual`, and starts the norm of that.
inline const kj::kernel accumulate{
    "4 bits: accumulate",
    [](kj::nd_item<1> it, layout s, kj::span<float> residual, output y, weights w, input x, gains gain) {
      kj::prefetch(&gain[it.get_group(0) * block_size]);
      multiply<1>(it, s, {w}, x, [&](auto row, auto sums, auto /*unused*/) {
        const auto sum = residual[row] + sums[0];
        quantize(y[row / block_size], sum * gain[row], sum);
        residual[row] = sum;
      });
    }};

inline const kj::kernel activate{
    "4 bits: activate",
    [](kj::nd_item<1> it, layout s, output y, weights gate, weights up, input x, kj::var<float> epsilon) {
      multiply<2>(it, s, {gate, up}, x, [&](auto row, auto sums, auto mean_square) {
        const auto norm = rsqrt(mean_square + epsilon);
        quantize(y[row / block_size], swiglu(sums[0] * norm, sums[1] * norm));
      });
    }};

inline const kj::kernel classify{"4 bits: classify", [](kj::nd_item<1> it, layout s, kj::span<float> logits,
                                                        weights w, input x, kj::var<float> epsilon) {
                                   multiply<1>(it, s, {w}, x, [&](auto row, auto sums, auto mean_square) {
                                     $if (row < logits.size())
                                       logits[row] = sums[0] * rsqrt(mean_square + epsilon);
                                   });
                                 }};

}  // namespace transformer::four_bit
