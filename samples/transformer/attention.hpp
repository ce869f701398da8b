// Rotary positions, and attention to a cache.
//
// Queries are [token, head, element]. A layer's cache is [head, position, element], with the heads of the
// keys before those of the values. `position[0]` is the place of the first token in it.
#pragma once

#include <kerjit/kerjit.hpp>

#include <cmath>
#include <numbers>

#include "../tiles/running_mean.hpp"

namespace transformer {

namespace kj = kerjit;

/// Puts two neighbouring results of the qkv product in their place, turned unless they are values.
template <class T>
void place_pair(kj::mdspan<T, 3> queries, kj::mdspan<T, 3> cache, kj::span<const float> frequencies,
                kj::var<int> position, kj::var<int> token, kj::var<int> head, kj::var<int> pair,
                kj::var<float> a, kj::var<float> b) {
  const auto cached = head - queries.extent(1);
  const auto angle = where(cached < cache.extent(0) / 2, (position + token) * frequencies[pair], 0.0F);
  const auto sin = kj::sin(angle);
  const auto cos = kj::cos(angle);
  const auto store = [&](kj::mdspan<T, 1> to) {
    to[2 * pair] = a * cos - b * sin;
    to[2 * pair + 1] = a * sin + b * cos;
  };
  $if (cached < 0)
    store(queries.slice(token, head, kj::all));
  else
    store(cache.slice(cached, position + token, kj::all));
}

/// Over tokens, heads and pairs.
template <class T>
inline const kj::kernel place_heads{
    "place heads",
    [](kj::item<3> it, kj::mdspan<T, 3> queries, kj::mdspan<T, 3> cache, kj::mdspan<const T, 3> qkv,
       kj::span<const float> frequencies, kj::span<const int> position) {
      place_pair(queries, cache, frequencies, position[0], it[0], it[1], it[2], qkv(it[0], it[1], 2 * it[2]),
                 qkv(it[0], it[1], 2 * it[2] + 1));
    }};

struct attention_tile {
  int head_size;
  int rows;  ///< The queries of one program.
  int keys;  ///< Of one step.
};
KJ_STRUCT(attention_tile, head_size, rows, keys)

/// Each query sees the keys up to its row of `last`, which is `least_last` or more.
template <class T>
tiles::running_mean attend(kj::mdspan<const T, 2> queries, kj::var<int> first_query,
                           kj::mdspan<const T, 3> cache, kj::var<int> head, kj::var<attention_tile> s,
                           const auto& steps, kj::var<int> least_last, const auto& last) {
  const auto width = (s.head_size + 7) / 8 * 8;
  const auto own = load_tile(queries, {first_query, 0}, {s.rows, width});
  tiles::running_mean mean{{s.rows, width}};
  for (const auto j : steps) {
    auto scores = mma(own, transposed(load_tile(cache, {head, j, 0}, {s.keys, width})));
    $if (j + s.keys > least_last) scores = where(kj::column_ids(s.keys) <= last - j, scores, -INFINITY);
    mean.add(scores, std::numbers::log2e_v<float> / sqrt(kj::cast<float>(s.head_size)),
             load_tile(cache, {cache.extent(0) / 2 + head, j, 0}, {s.keys, width}));
  }
  return mean;
}

/// For a prompt. A program takes some tokens of one head.
template <class T>
inline const kj::kernel attend_many{
    "attend, many tokens",
    [](kj::tile_item<2> it, kj::mdspan<T, 3> out, kj::mdspan<const T, 3> queries,
       kj::mdspan<const T, 3> cache, kj::span<const int> position, kj::constant<attention_tile> s) {
      const auto token = kj::cast<int>(it.get_range(0) - 1 - it.get_id(0)) * s.rows;  // The long rows first.
      const auto head = it.get_id(1);
      const auto now = position[0] + token;
      const auto mean = attend(queries.slice(kj::all, head, kj::all), token, cache,
                               head / (2 * queries.extent(1) / cache.extent(0)), s,
                               kj::loop(0, now + s.rows, s.keys), now, kj::row_ids(s.rows) + now);
      store_tile(out.slice(kj::all, head, kj::all), {token, 0}, mean.result());
    }};

/// For one token. A program takes a part of one cached head, for all the queries that share it. `means` are
/// [part, head, element], and `log_totals` [part, head]. With few stages, it fits beside the kernels around
/// it.
template <class T>
inline const kj::kernel attend_in_parts{
    "attend in parts", kj::properties{kj::pipeline_stages<2>},
    [](kj::tile_item<2> it, kj::mdspan<float, 3> means, kj::mdspan<float, 2> log_totals,
       kj::mdspan<const T, 2> queries, kj::mdspan<const T, 3> cache, kj::span<const int> position,
       kj::constant<attention_tile> s) {
      const auto head = kj::cast<int>(it.get_id(0));
      const auto part = kj::cast<int>(it.get_id(1));
      const auto sharers = queries.extent(0) / it.get_range(0);
      const kj::between own{head * sharers, (head + 1) * sharers};
      const kj::var<int> now = position[0];
      const auto mean =
          attend(queries, head * sharers, cache, head, s,
                 kj::loop(part * s.keys, now + 1, kj::cast<int>(it.get_range(1)) * s.keys), now, now);
      store_tile(means.slice(part, own, kj::all), {0, 0}, where(part * s.keys <= now, mean.result(), 0.0F));
      store_tile(log_totals.slice(part, own), {0}, mean.log2_total());
    }};

/// One element of a head, over all the parts.
inline kj::var<float> joined(kj::mdspan<const float, 3> means, kj::mdspan<const float, 2> log_totals,
                             kj::var<int> parts, kj::var<int> head, kj::var<int> element) {
  kj::var<float> top = -INFINITY;
  kj::var<float> sum = 0;
  kj::var<float> total = 0;
  kj::unroll();
  for (const auto n : kj::loop(0, parts)) top = max(top, log_totals(n, head));
  kj::unroll();
  for (const auto n : kj::loop(0, parts)) {
    const auto weight = kj::fast::exp2(log_totals(n, head) - top);
    sum += weight * means(n, head, element);
    total += weight;
  }
  return kj::fast::divide(sum, total);
}

template <class T>
inline const kj::kernel join_parts{
    "join parts", [](kj::item<2> it, kj::mdspan<T, 2> out, kj::mdspan<const float, 3> means,
                     kj::mdspan<const float, 2> log_totals,
                     kj::constant<int> parts) { out[it] = joined(means, log_totals, parts, it[0], it[1]); }};

}  // namespace transformer
