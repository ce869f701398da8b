#include "bench/checks/cases.hpp"

#include <kerjit/kerjit.hpp>

#include "bench/support/transpose.hpp"

namespace kerjit::bench {
namespace {

using launcher = std::function<void()>;

buffer<float> ones(queue& q, int count) {
  buffer<float> made{q, count};
  q.fill(made, 1.0F);
  return made;
}

launcher saxpy(queue& q, int side) {
  const kernel k{"saxpy", [](item<1> i, span<float> y, span<const float> x) { y[i] += 0.5F * x[i]; }};
  const int n = side * side;
  return [&q, k, n, x = ones(q, n), y = ones(q, n)] { q.launch(k, range{n}, y, x); };
}

launcher stencil(queue& q, int side) {
  const kernel k{"stencil", [](item<2> i, mdspan<float, 2> to, mdspan<const float, 2> from) {
                   const auto y = i[0] + 1;
                   const auto x = i[1] + 1;
                   to(y, x) = 0.25F * (from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
                 }};
  const auto plane = [&] { return strided_view{ones(q, side * side), {side, side}}; };
  return [&q, k, side, from = plane(), to = plane()] { q.launch(k, range{side - 2, side - 2}, to, from); };
}

launcher transpose(queue& q, int side) {
  return [&q, side, from = ones(q, side * side), to = ones(q, side * side)] {
    launch_transpose(q, to, from, side);
  };
}

launcher rms_norm(queue& q, int side) {
  const kernel k{"rms_norm", properties{work_group_size<256>},
                 [](nd_item<1> it, span<float> to, span<const float> from, var<int> n) {
                   const auto start = it.get_group(0) * n;
                   var<float> sum;
                   for (const auto c : loop(it.get_local_id(0), n, 256))
                     sum += from[start + c] * from[start + c];
                   const auto scale = rsqrt(reduce_over_group(it.get_group(), sum, plus{}) / n);
                   for (const auto c : loop(it.get_local_id(0), n, 256))
                     to[start + c] = from[start + c] * scale;
                 }};
  return [&q, k, side, from = ones(q, side * side), to = ones(q, side * side)] {
    q.launch(k, nd_range{side * 256, 256}, to, from, side);
  };
}

launcher tree_sum(queue& q, int side) {
  const kernel k{"tree_sum", properties{work_group_size<256>},
                 [](nd_item<1> it, span<float> to, span<const float> from) {
                   work_group_static<float[256]> sums;
                   const auto id = it.get_local_id(0);
                   sums[id] = from[it.get_global_id(0)];
                   for (int half = 128; half > 0; half /= 2) {
                     group_barrier(it.get_group());
                     $if (id < half) sums[id] += sums[id + half];
                   }
                   $if (id == 0) to[it.get_group(0)] = sums[0];
                 }};
  const int n = side * side;
  return [&q, k, n, from = ones(q, n), to = ones(q, n / 256)] { q.launch(k, nd_range{n, 256}, to, from); };
}

launcher matmul(queue& q, int side) {
  const kernel k{"matmul", properties{work_group_size<16, 16>},
                 [](nd_item<2> it, span<float> c, span<const float> a, span<const float> b, var<int> n) {
                   work_group_static<float[16][16]> a_tile;
                   work_group_static<float[16][16]> b_tile;
                   const auto y = it.get_local_id(0);
                   const auto x = it.get_local_id(1);
                   var<float> sum;
                   for (const auto first : loop(0, n, 16)) {
                     a_tile[y][x] = a[(it.get_global_id(0) * n) + first + x];
                     b_tile[y][x] = b[((first + y) * n) + it.get_global_id(1)];
                     group_barrier(it.get_group());
                     for (int step = 0; step < 16; ++step) sum += a_tile[y][step] * b_tile[step][x];
                     group_barrier(it.get_group());
                   }
                   c[it.get_global_linear_id()] = sum;
                 }};
  const int n = side / 4;
  return [&q, k, n, a = ones(q, n * n), b = ones(q, n * n), c = ones(q, n * n)] {
    q.launch(k, nd_range{{n, n}, {16, 16}}, c, a, b, n);
  };
}

launcher histogram(queue& q, int side) {
  const kernel k{"histogram", properties{work_group_size<256>},
                 [](nd_item<1> it, span<unsigned> bins, span<const float> from, var<int> n) {
                   work_group_static<unsigned[256]> own;
                   const auto id = it.get_local_id(0);
                   own[id] = 0;
                   group_barrier(it.get_group());
                   for (const auto c : loop(id, n, 256)) {
                     const auto hash = cast<unsigned>(from[(it.get_group(0) * n) + c] * c) * 2654435761U;
                     atomic_ref{own[hash >> 24]}.fetch_add(1);
                   }
                   group_barrier(it.get_group());
                   atomic_ref{bins[id]}.fetch_add(own[id]);
                 }};
  return [&q, k, side, from = ones(q, side * side), bins = buffer<unsigned>{q, std::vector<unsigned>(256)}] {
    q.launch(k, nd_range{side * 256, 256}, bins, from, side);
  };
}

}  // namespace

std::vector<checked_case> checked_cases() {
  return {{"saxpy", saxpy},       {"stencil", stencil}, {"transpose", transpose}, {"rms_norm", rms_norm},
          {"tree_sum", tree_sum}, {"matmul", matmul},   {"histogram", histogram}};
}

}  // namespace kerjit::bench
