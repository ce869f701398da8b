// Rotary positions, and attention over a cache that is shared out among many work-groups.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "quantized.hpp"

namespace transformer {

using float8 = kj::vec<float, 8>;
using half8 = kj::vec<kj::half, 8>;

/// Turns each pair of elements of the query and key heads by an angle that grows with the position.
inline const kj::kernel rope{
    "rope",
    [](kj::item<1> i, kj::span<float> heads, kj::span<const int> position, kj::constant<int> head_size) {
      const auto pair = i % (head_size / 2);
      const auto angle = position[0] * kj::exp2(pair * (-2 * std::log2(rope_base) / head_size));
      const auto cos = kj::cos(angle);
      const auto sin = kj::sin(angle);
      const auto x = heads[2 * i];
      const auto y = heads[2 * i + 1];
      heads[2 * i] = x * cos - y * sin;
      heads[2 * i + 1] = x * sin + y * cos;
    }};

/// For each head, attention over some parts of the context, before it is normalised. A part's weights are
/// `exp(score - top)`.
template <class Float>
struct partial_attention {
  partial_attention(kj::ptr<Float> memory, kj::var<int> heads, kj::var<int> parts, kj::var<int> head_size)
      : sums{memory, {heads, parts, head_size}},
        tops{memory + heads * parts * head_size, {heads, parts}},
        totals{memory + heads * parts * (head_size + 1), {heads, parts}} {}

  struct element {
    kj::var<float> sum, top, total;
  };

  /// One element of a head, over all the parts.
  [[nodiscard]] element merged(kj::var<int> head, kj::var<int> column) const {
    element all{.sum = 0, .top = tops(head, 0), .total = 0};
    kj::unroll();
    for (const auto n : kj::loop(0, tops.extent(1))) all.top = kj::max(all.top, tops(head, n));
    kj::unroll();
    for (const auto n : kj::loop(0, tops.extent(1))) {
      const auto scale = kj::fast::exp(tops(head, n) - all.top);
      all.sum += scale * sums(head, n, column);
      all.total += scale * totals(head, n);
    }
    return all;
  }

  kj::mdspan<Float, 3> sums;    ///< Of the weighted values.
  kj::mdspan<Float, 2> tops;    ///< The greatest score.
  kj::mdspan<Float, 2> totals;  ///< Of the weights.
};

inline constexpr int chunks = 32;
inline constexpr int attend_group = 256;

constexpr int floats_by_chunk(const shape& s) { return s.heads * chunks * (s.head_size + 2); }

/// Attention to earlier positions. A work-group takes one chunk of one cached head, for all the query heads
/// that share it. Within it, a team of items takes a position at a time, and each of them eight of its
/// elements.
inline const kj::kernel attend{
    "attend", kj::properties{kj::work_group_size<1, attend_group>, kj::min_work_groups_per_unit<2>},
    [](kj::nd_item<2> it, kj::span<float> by_chunk, kj::span<const float> qkv, kj::span<const kj::half> keys,
       kj::span<const kj::half> values, kj::span<const int> position, kj::constant<shape> s) {
      constexpr float masked = std::numeric_limits<float>::lowest();
      const auto sharers = s.heads / s.kv_heads;
      const auto lanes = s.head_size / 8;
      const auto teams = attend_group / lanes;
      const auto turns = s.context / chunks / teams;
      const auto kv_head = it.get_group(0);
      const auto chunk = it.get_group(1);
      const auto team = it.get_local_id(1) / lanes;
      const auto lane = it.get_local_id(1) % lanes;
      const auto now = position[0];
      const auto position_in = [&](kj::var<int> turn) { return (chunk * turns + turn) * teams + team; };

      kj::private_array<half8> key{turns};
      kj::private_array<half8> value{turns};
      kj::unroll();
      for (const auto n : kj::loop(0, turns)) {
        const auto place = (kv_head * s.context + kj::min(position_in(n), now)) * lanes + lane;
        key[n] = kj::reinterpret<half8>(keys)[place];
        value[n] = kj::reinterpret<half8>(values)[place];
      }

      kj::private_array<float> scores{sharers * turns};
      kj::private_array<float> tops{sharers};
      for (const auto h : kj::loop(0, sharers)) tops[h] = masked;
      for_each_pair(turns, sharers, [&](auto n, auto h) {
        const auto query = kj::reinterpret<float8>(qkv)[(kv_head * sharers + h) * lanes + lane];
        kj::var<float> score = 0;
        for (std::size_t k = 0; k < 8; ++k) score += query[k] * key[n][k];
        score = kj::reduce_over_group(it.get_sub_group(), score, kj::plus{}, kj::segment_width{lanes});
        scores[h * turns + n] =
            kj::where(position_in(n) < now, score * kj::rsqrt(kj::cast<float>(s.head_size)), masked);
        tops[h] = kj::max(tops[h], scores[h * turns + n]);
      });

      kj::private_array<float8> sums{sharers};
      kj::private_array<float> totals{sharers};
      for_each_pair(turns, sharers, [&](auto n, auto h) {
        const auto weight = kj::fast::exp(scores[h * turns + n] - tops[h]);
        sums[h] += weight * kj::cast<float>(value[n]);
        totals[h] += weight;
      });

      kj::work_group_static<float8[]> memory{sharers * teams * (lanes + 1)};
      const partial_attention<float> by_team{kj::reinterpret<float>(memory.data()), sharers, teams,
                                             s.head_size};
      for (const auto h : kj::loop(0, sharers)) {
        memory[(h * teams + team) * lanes + lane] = sums[h];
        $if (lane == 0) {
          by_team.tops(h, team) = tops[h];
          by_team.totals(h, team) = totals[h];
        }
      }
      kj::group_barrier(it.get_group());

      const partial_attention<float> out{by_chunk.data(), s.heads, chunks, s.head_size};
      for (const auto i : kj::loop(it.get_local_id(1), sharers * s.head_size, attend_group)) {
        const auto head = kv_head * sharers + i / s.head_size;
        const auto column = i % s.head_size;
        const auto [sum, top, total] = by_team.merged(i / s.head_size, column);
        out.sums(head, chunk, column) = sum;
        $if (column == 0) {
          out.tops(head, chunk) = top;
          out.totals(head, chunk) = total;
        }
      }
    }};

/// A work-group finishes one head: it merges the chunks, adds this position, and appends that to the cache.
/// As no earlier kernel of the token writes the cache, `attend` can load it while they are still running.
inline const kj::kernel finish_head{
    "finish head", [](kj::nd_item<1> it, kj::span<std::int8_t> out, kj::span<float> scales,
                      kj::span<kj::half> keys, kj::span<kj::half> values, kj::span<const float> by_chunk,
                      kj::span<const float> qkv, kj::span<const int> position, kj::constant<shape> s) {
      kj::require_work_group_size({s.head_size});
      const auto head = it.get_group(0);
      const auto column = it.get_local_id(0);
      const auto sharers = s.heads / s.kv_heads;
      const auto place = (head / sharers * s.context + position[0]) * s.head_size + column;
      const auto key = qkv[(s.heads + head / sharers) * s.head_size + column];
      const auto value = qkv[(s.heads + s.kv_heads + head / sharers) * s.head_size + column];
      const auto product = qkv[it.get_global_id(0)] * key * kj::rsqrt(kj::cast<float>(s.head_size));

      const partial_attention<const float> parts{kj::assume_aligned<16>(by_chunk.data()), s.heads, chunks,
                                                 s.head_size};
      const auto past = parts.merged(head, column);
      const auto score = kj::reduce_over_group(it.get_group(), product, kj::plus{});
      const auto top = kj::max(past.top, score);
      const auto then = kj::fast::exp(past.top - top);
      const auto now = kj::fast::exp(score - top);
      quantize(out, scales, it.get_global_id(0),
               kj::fast::divide(then * past.sum + now * value, then * past.total + now));
      $if (head % sharers == 0) {
        keys[place] = key;
        values[place] = value;
      }
    }};

}  // namespace transformer
