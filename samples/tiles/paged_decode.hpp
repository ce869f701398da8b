// One step of decoding: each sequence's newest queries attend to a cache whose pages lie anywhere.
#pragma once

#include "attention.hpp"

namespace tiles {

inline constexpr int page_length = 64;
inline constexpr int head_width = 128;

using pages = kj::mdspan<const bf16, 4>;

/// Queries are [sequence, head of keys, at most 8 heads that share it, width], and the caches are [page,
/// head, position, width]. The unused end of a page may hold any finite numbers.
inline const kj::kernel paged_decode{
    "paged_decode", [](kj::tile_item<2> it, kj::mdspan<bf16, 4> out, kj::mdspan<const bf16, 4> q, pages k,
                       pages v, kj::mdspan<const int, 2> page_table, kj::span<const int> lengths) {
      const auto sequence = it.get_id(0);
      const auto head = it.get_id(1);
      const kj::var<int> length = lengths[sequence];
      const auto queries = load_tile(q, {sequence, head, 0, 0}, {8, head_width});
      running_mean mean{{8, head_width}};
      for (const auto j : kj::loop(0, length, page_length)) {
        const kj::var<int> page = page_table(sequence, j / page_length);
        auto scores = mma(queries, transposed(load_tile(k, {page, head, 0, 0}, {page_length, head_width})));
        $if (j + page_length > length)
          scores = where(kj::column_ids(page_length) < length - j, scores, -INFINITY);
        mean.add(scores, std::numbers::log2e / std::sqrt(head_width),
                 load_tile(v, {page, head, 0, 0}, {page_length, head_width}));
      }
      store_tile(out, {sequence, head, 0, 0}, mean.result());
    }};

}  // namespace tiles
