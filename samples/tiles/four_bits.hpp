// y = x w^T for a few rows of x, where each 128 weights of a row are 4-bit numbers with one scale.
#pragma once

#include <kerjit/kerjit.hpp>

namespace tiles {

namespace kj = kerjit;
using bf16 = kj::bfloat16;

inline constexpr int group_size = 128;

/// It computes the transposition, since a left operand goes into the product straight from registers. `w` has
/// two weights in each byte, and `scales` is [group, row]. The `parts` programs of a cluster share the depth.
inline const kj::kernel four_bit_linear{
    "four_bit_linear", [](kj::tile_item<2> it, kj::mdspan<bf16, 2> y, kj::mdspan<const bf16, 2> x,
                          kj::mdspan<const std::int8_t, 2> w, kj::mdspan<const bf16, 2> scales,
                          kj::constant<int> rows, kj::constant<int> tokens, kj::constant<int> parts) {
      const auto row = it.get_id(0) * rows;
      const auto share = (scales.extent(0) + parts - 1) / parts;
      kj::tile<float> sum({rows, tokens});
      for (const auto group : kj::loop(it.get_id(1) * share, (it.get_id(1) + 1) * share)) {
        const auto weights =
            kj::nibbles<bf16>(load_tile(w, {row, group * (group_size / 2)}, {rows, group_size / 2}));
        const auto inputs = load_tile(x, {0, group * group_size}, {tokens, group_size});
        sum += mma(weights, transposed(inputs)) * transposed(load_tile(scales, {group, row}, {1, rows}));
      }
      $if (parts > 1) sum = cluster_sum(sum);
      $if (it.get_id(1) == 0) store_tile(y, {0, row}, transposed(sum));
    }};

}  // namespace tiles
