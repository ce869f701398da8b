// Attention in one pass over the keys, with grouped queries, a sliding window and a soft cap.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cmath>
#include <numbers>

#include "running_mean.hpp"

namespace tiles {

using bf16 = kj::bfloat16;

struct attention_shape {
  int width = 128;  ///< Of a head.
  int rows = 192;   ///< The queries of one program.
  int keys = 128;   ///< Of one step.
  int is_causal = 1;
  int window = 0;  ///< If not 0, a query sees only so many keys, up to its own.
  float cap = 0;   ///< If not 0, a score s becomes cap * tanh(s / cap).
};
KJ_STRUCT(attention_shape, width, rows, keys, is_causal, window, cap);

using heads = kj::mdspan<const bf16, 3>;

/// Arrays are [head, position, width]. Several heads of queries may share one of keys and values.
inline const kj::kernel attend{
    "attend", [](kj::tile_item<2> it, kj::mdspan<bf16, 3> out, heads q, heads k, heads v,
                 kj::constant<attention_shape> s) {
      const auto head = it.get_id(0);
      const auto shared_head = head / (q.extent(0) / k.extent(0));
      const auto i = kj::cast<int>(it.get_range(1) - 1 - it.get_id(1)) * s.rows;  // The long rows first.
      const auto length = kj::cast<int>(k.extent(1));
      const auto first = where(s.window != 0, max(i + 1 - s.window, 0) / s.keys * s.keys, 0);
      const auto end = where(s.is_causal != 0, min(i + s.rows, length), length);
      const auto scale = 1 / sqrt(kj::cast<float>(s.width));

      const auto queries = load_tile(q, {head, i, 0}, {s.rows, s.width});
      running_mean mean{{s.rows, s.width}};
      for (const auto j : kj::loop(first, end, s.keys)) {
        auto scores = mma(queries, transposed(load_tile(k, {shared_head, j, 0}, {s.keys, s.width})));
        $if (s.cap != 0) scores = kj::fast::tanh(scores * (scale / s.cap));
        const auto last = where(s.is_causal != 0, kj::row_ids(s.rows) + (i - j), length - 1 - j);
        $if (j + s.keys > where(s.is_causal != 0, i, length))
          scores = where(kj::column_ids(s.keys) <= last, scores, -INFINITY);
        $if (s.window != 0 && j < i + s.rows - s.window)
          scores = where(kj::column_ids(s.keys) > last - s.window, scores, -INFINITY);
        mean.add(scores, where(s.cap != 0, s.cap, scale) * std::numbers::log2e_v<float>,
                 load_tile(v, {shared_head, j, 0}, {s.keys, s.width}));
      }
      store_tile(out, {head, i, 0}, mean.result());
    }};

}  // namespace tiles
