// Kernels that work through work-group memory.
#include <fmt/core.h>

#include "bench/kernels/arena.hpp"
#include "bench/kernels/peer.hpp"
#include "bench/support/transpose.hpp"

namespace kerjit::bench {
namespace {

void rms_norm(arena& gpu, int rows, int columns) {
  static const kernel k{"rms_norm", properties{sub_group_size<32>, work_group_size<256>},
                        [](nd_item<1> it, span<float> out, span<const float> in, var<int> width) {
                          const auto row = get_work_group_scratch_memory<float>();
                          const auto start = it.get_group(0) * width;
                          const auto own_columns = loop(it.get_local_id(0), width, 256);
                          var<float> sum = 0;
                          for (const auto c : own_columns) {
                            row[c] = in[start + c];
                            sum += row[c] * row[c];
                          }
                          const auto scale = rsqrt(reduce_over_group(it.get_group(), sum, plus{}) / width);
                          for (const auto c : own_columns) out[start + c] = row[c] * scale;
                        }};
  const auto in = gpu.random<float>(std::int64_t{rows} * columns);
  const buffer<float> out{gpu.q, in.size()};
  gpu.compare({fmt::format("rms-norm, {} x {}", rows, columns), 0.97, 8.0 * rows * columns,
               [&] {
                 gpu.q.launch(k, nd_range{rows * 256, 256},
                              properties{work_group_scratch_size{columns * sizeof(float)}}, out, in, columns);
               },
               [&] { peer::rms_norm(out.data(), in.data(), rows, columns); }},
              out, 1e-5);
}

void transpose(arena& gpu, int side) {
  const auto in = gpu.random<float>(std::int64_t{side} * side);
  const buffer<float> out{gpu.q, in.size()};
  gpu.compare({fmt::format("tiled transpose, {0} x {0}", side), 0.97, 8.0 * side * side,
               [&] { launch_transpose(gpu.q, out, in, side); },
               [&] { peer::transpose(out.data(), in.data(), side); }},
              out);
}

void matmul(arena& gpu) {
  static const kernel product{
      "matmul", properties{work_group_size<16, 16>},
      [](nd_item<2> it, span<float> c, span<const float> a, span<const float> b, var<int> side) {
        work_group_static<float[16][64]> left;
        work_group_static<float[16][64]> right;
        const auto y = it.get_local_id(0);
        const auto x = it.get_local_id(1);
        const auto row = it.get_group(0) * 64;
        const auto column = it.get_group(1) * 64;
        private_array<float[4], 4> sums;
        for (const auto t : loop(0, side, 16)) {
          for (const auto n : loop(0, 4)) {
            left[x][y + 16 * n] = a[(row + y + 16 * n) * side + t + x];
            right[y][x + 16 * n] = b[(t + y) * side + column + x + 16 * n];
          }
          group_barrier(it.get_group());
          for (const auto k : loop(0, 16)) {
            for (const auto n : loop(0, 16))
              sums[n / 4][n % 4] += left[k][4 * y + n / 4] * right[k][4 * x + n % 4];
          }
          group_barrier(it.get_group());
        }
        for (const auto n : loop(0, 16))
          c[(row + 4 * y + n / 4) * side + column + 4 * x + n % 4] = sums[n / 4][n % 4];
      }};
  constexpr int side = 2048;
  const auto a = gpu.random<float>(std::int64_t{side} * side);
  const auto b = gpu.random<float>(std::int64_t{side} * side);
  const buffer<float> c{gpu.q, a.size()};
  gpu.compare({"register-tiled matmul, 2048", 0.97, 0,
               [&] { gpu.q.launch(product, nd_range{{side / 4, side / 4}, {16, 16}}, c, a, b, side); },
               [&] { peer::matmul(c.data(), a.data(), b.data(), side); }},
              c, 1e-5);
}

void sum_in_last_block(arena& gpu) {
  using quad = vec<float, 4>;
  static const kernel k{
      "last block", properties{work_group_size<256>},
      [](nd_item<1> it, span<float> total, span<float> partial, span<unsigned> done, span<const quad> in) {
        const auto all = it.get_group();
        var<float> sum = 0;
        for (const auto i : loop(it.get_global_id(0), in.size(), it.get_global_range(0))) {
          const auto x = in[i];
          sum += (x[0] + x[1]) + (x[2] + x[3]);
        }
        sum = reduce_over_group(all, sum, plus{});
        var<bool> is_last;
        $if (all.leader()) {
          partial[it.get_group(0)] = sum;
          atomic_fence();
          is_last = atomic_ref { done[0] }
          ++== it.get_group_range(0) - 1;
          atomic_fence();
        }
        $if (group_broadcast(all, is_last)) {
          sum = 0;
          for (const auto g : loop(it.get_local_id(0), it.get_group_range(0), 256)) sum += partial[g];
          sum = reduce_over_group(all, sum, plus{});
          $if (all.leader()) {
            total[0] = sum;
            done[0] = 0;
          }
        }
      }};
  constexpr int n = 1 << 27;
  const int groups = gpu.resident_groups;
  const auto in = gpu.random<float>(n);
  const buffer<float> total{gpu.q, 1};
  const buffer<float> partial{gpu.q, groups};
  const buffer<unsigned> done{gpu.q, std::vector{0U}};
  gpu.compare(
      {"last-block reduction, 2^27", 0.97, 4.0 * n,
       [&] { gpu.q.launch(k, nd_range{256 * groups, 256}, total, partial, done, numbers_of<quad>(in)); },
       [&] { peer::sum_in_last_block(total.data(), partial.data(), done.data(), in.data(), n / 4, groups); }},
      total, 1e-5);
}

}  // namespace

void tiled_kernels(arena& gpu) {
  rms_norm(gpu, 16384, 4096);
  rms_norm(gpu, 70001, 1000);
  transpose(gpu, 8192);
  transpose(gpu, 4128);
  matmul(gpu);
  sum_in_last_block(gpu);
}

}  // namespace kerjit::bench
