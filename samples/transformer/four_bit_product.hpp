// Products of 4-bit matrices and 8-bit vectors, as parts of other kernels.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "four_bits.hpp"

namespace transformer {

/// A block of a vector.
struct alignas(16) byte_block {
  std::int32_t words[block_size / 4];
  float scale;
  std::int32_t offset;  ///< -8 times the sum of the bytes, which makes up for the 8 in each nibble.
  float squares;        ///< The block's share of the sum in the RMS norm that the vector still has to pass.
};
KJ_STRUCT(byte_block, words, scale, offset, squares)

/// The items of a sub-group each give one element.
inline void quantize(kj::var<byte_block>& block, kj::var<float> x, kj::var<float> before_gain = 0) {
  const kj::sub_group lanes;
  const auto top = kj::reduce_over_group(lanes, abs(x), kj::maximum{});
  const auto byte = kj::cast<int>(rint(x * kj::fast::divide(127.0F, top)));
  kj::reinterpret<std::int8_t>(&block.words[0])[lanes.get_local_linear_id()] = byte;
  const auto sum = kj::reduce_over_group(lanes, byte, kj::plus{});
  const auto squares = kj::reduce_over_group(lanes, before_gain * before_gain, kj::plus{});
  $if (lanes.leader()) {
    block.scale = top * (1.0F / 127);
    block.offset = -8 * sum;
    block.squares = squares;
  }
}

/// A work-group takes 32 rows, and each of its `teams` sub-groups a run of `each` of their `blocks`.
struct product_layout {
  int blocks;
  int teams;
  int each;
  int ahead;  ///< The blocks of weights that an item holds in registers. It divides `each`.
};
KJ_STRUCT(product_layout, blocks, teams, each, ahead)

/// Launches a kernel that calls `multiply` for `count` matrices of this one's shape.
void launch_product(kj::queue& q, const auto& kernel, const four_bit_matrix& m, int count,
                    const auto&... arguments) {
  const auto blocks = static_cast<int>(m.squares.extent(1));
  product_layout s{.blocks = blocks, .teams = 1, .each = blocks, .ahead = 1};
  if (q.get_device().kind() != kj::device_kind::cpu) {
    s.teams = std::clamp((blocks + 15) / 16, 8, 32);
    const int share = (blocks + s.teams - 1) / s.teams;
    s.ahead = std::min(share, count > 1 || s.teams > 16 ? 8 : 16);
    s.each = (share + s.ahead - 1) / s.ahead * s.ahead;
  }
  q.launch(kernel, kj::nd_range{m.squares.extent(0) * s.teams * block_size, s.teams * block_size}, s,
           arguments...);
}

/// The first sub-group calls `finish(row, products, mean square of the vector)`, for a row in each lane.
template <int Count>
void multiply(kj::nd_item<1> it, kj::var<product_layout> s,
              const std::array<kj::span<const weight_square>, Count>& matrices, kj::span<const byte_block> x,
              auto finish) {
  kj::require_work_group_size({s.teams * block_size});
  const auto lane = it.get_local_id(0) % block_size;
  const auto team = it.get_local_id(0) / block_size;
  const auto first = team * s.each;
  const auto are_all_real = s.teams * s.each == s.blocks;
  kj::private_array<kj::vec<std::uint32_t, 4>> words{s.ahead * Count};
  kj::private_array<kj::half> scales{s.ahead * Count};
  const auto fetch = [&](kj::var<int> b, kj::var<int> slot) {
    for (int m = 0; m < Count; ++m) {
      const auto& square =
          matrices[m][it.get_group(0) * s.blocks + where(are_all_real, b, min(b, s.blocks - 1))];
      for (int k = 0; k < 4; ++k) words[slot * Count + m][k] = square.words[k][lane];
      scales[slot * Count + m] = square.scales[lane];
    }
  };
  // Nothing in flight writes the weights, so kerjit loads these while the kernel that makes `x` is still
  // running.
  kj::unroll();
  for (const auto n : kj::loop(0, s.ahead)) fetch(first + n, n);

  // On a GPU, a team then waits for its part of the vector once, and not for each block.
  kj::work_group_static<byte_block[]> near{s.teams * s.each};
  $if (s.teams > 1) {
    for (const auto n : kj::loop(0, s.each, block_size)) {
      const auto b = first + n + lane;
      $if (n + lane < s.each) near[b] = $cond(are_all_real || b < s.blocks, x[b], kj::var<byte_block>{});
    }
    kj::group_barrier(it.get_sub_group());
  }

  std::array<kj::var<float>, Count + 1> sums;
  const auto add = [&](kj::var<int> b, kj::var<int> slot) {
    const auto block = $cond(s.teams > 1, near[b], x[b]);
    for (int m = 0; m < Count; ++m) {
      kj::var<int> dot = block.offset;
      for (int k = 0; k < 8; ++k)
        dot = kj::dp4a(words[slot * Count + m][k / 2] >> k % 2 * 4 & 0x0f0f0f0fU, block.words[k], dot);
      sums[m] += scales[slot * Count + m] * block.scale * dot;
    }
    sums[Count] += block.squares;
  };
  kj::unroll(1);
  for (const auto next : kj::loop(s.ahead, s.each, s.ahead)) {
    kj::unroll();
    for (const auto n : kj::loop(0, s.ahead)) {
      add(first + next - s.ahead + n, n);
      fetch(first + next + n, n);
    }
  }
  kj::unroll();
  for (const auto n : kj::loop(0, s.ahead)) add(first + s.each - s.ahead + n, n);

  kj::work_group_static<float[]> offers{s.teams * block_size * (Count + 1)};
  const auto offer = [&](kj::var<int> from, int m) -> auto& {
    return offers[(m * s.teams + from) * block_size + lane];
  };
  for (int m = 0; m <= Count; ++m) offer(team, m) = sums[m];
  kj::group_barrier(it.get_group());
  $if (team == 0) {
    kj::unroll();
    for (const auto other : kj::loop(1, s.teams)) {
      for (int m = 0; m <= Count; ++m) sums[m] += offer(other, m);
    }
    finish(kj::cast<int>(it.get_group(0)) * block_size + lane, sums, sums[Count] / (s.blocks * block_size));
  }
}

}  // namespace transformer
