// Kernels that only memory bandwidth should limit.
#include <fmt/core.h>

#include <tuple>

#include "bench/kernels/arena.hpp"
#include "bench/kernels/peer.hpp"

namespace kerjit::bench {
namespace {

template <class T>
const auto& triad() {
  static const kernel k{"triad", [](item<1> i, span<T> a, span<const T> b, span<const T> c, var<T> scalar) {
                          a[i] = b[i] + scalar * c[i];
                        }};
  return k;
}

void babel_stream(arena& gpu, int n, std::string_view size) {
  static const kernel copy{"copy", [](item<1> i, span<double> c, span<const double> a) { c[i] = a[i]; }};
  static const kernel mul{"mul", [](item<1> i, span<double> b, span<const double> c, var<double> scalar) {
                            b[i] = scalar * c[i];
                          }};
  static const kernel add{"add", [](item<1> i, span<double> c, span<const double> a, span<const double> b) {
                            c[i] = a[i] + b[i];
                          }};
  static const kernel dot{"dot", properties{work_group_size<256>},
                          [](nd_item<1> it, span<double> sums, span<const double> a, span<const double> b) {
                            var<double> sum = 0;
                            for (const auto i : loop(it.get_global_id(0), a.size(), it.get_global_range(0)))
                              sum += a[i] * b[i];
                            sum = reduce_over_group(it.get_group(), sum, plus{});
                            $if (it.get_group().leader()) sums[it.get_group(0)] = sum;
                          }};
  queue& q = gpu.q;
  const int groups = gpu.resident_groups;
  const auto a = gpu.random<double>(n);
  const auto b = gpu.random<double>(n);
  const buffer<double> out{q, n};
  const auto compare = [&](std::string_view name, int arrays, auto ours, auto theirs,
                           const view<double>& output) {
    gpu.compare({fmt::format("BabelStream {}, {}", name, size), 0.98, 8.0 * arrays * n, ours, theirs}, output,
                1e-12);
  };
  compare(
      "copy", 2, [&] { q.launch(copy, range{n}, out, a); }, [&] { peer::copy(out.data(), a.data(), n); },
      out);
  compare(
      "mul", 2, [&] { q.launch(mul, range{n}, out, a, 0.4); },
      [&] { peer::mul(out.data(), a.data(), 0.4, n); }, out);
  compare(
      "add", 3, [&] { q.launch(add, range{n}, out, a, b); },
      [&] { peer::add(out.data(), a.data(), b.data(), n); }, out);
  compare(
      "triad", 3, [&] { q.launch(triad<double>(), range{n}, out, a, b, 0.4); },
      [&] { peer::triad(out.data(), a.data(), b.data(), 0.4, n); }, out);
  compare(
      "dot", 2, [&] { q.launch(dot, nd_range{256 * groups, 256}, out, a, b); },
      [&] { peer::dot(out.data(), a.data(), b.data(), n, groups); }, out.subspan(0, groups));
}

template <class T>
void triad_by_width(arena& gpu) {
  constexpr int n = (1 << 30) / sizeof(T);
  constexpr double bytes = 3.0 * n * sizeof(T);
  const buffer<T> all_a{gpu.q, n + 16};
  const auto all_b = gpu.random<T>(n + 16);
  const auto all_c = gpu.random<T>((n / 2 * 3) + 16);
  const buffer<T> copied{gpu.q, all_c.size()};
  for (const auto& [shift, other_shift, label] :
       {std::tuple{0, 0, "aligned"}, {1, 1, "offset by 1"}, {1, 0, "unlike offsets"}}) {
    const view<T> a = all_a.subspan(shift, n);
    const view<T> b = all_b.subspan(shift, n);
    const view<T> c = all_c.subspan(other_shift, n);
    const std::string name = fmt::format("triad, {}-byte elements, {}", sizeof(T), label);
    const auto ours = [&] { gpu.q.launch(triad<T>(), range{n}, a, b, c, T{3}); };
    gpu.compare({name, 0, bytes, ours, [&] { peer::triad(a.data(), b.data(), c.data(), T{3}, n); }}, a);
    gpu.time({name, shift == other_shift ? 0.97 : 0, bytes, ours,
              [&] { peer::device_copy(copied.data(), all_c.data(), 3UL << 29); },
              "cudaMemcpy, as many bytes"});
  }
}

void other_shapes(arena& gpu) {
  static const kernel scale{"scale", [](nd_item<1> it, span<float> y, span<const float> x) {
                              unroll(4);
                              for (const auto i : loop(it.get_global_id(0), x.size(), it.get_global_range(0)))
                                y[i] = 3 * x[i];
                            }};
  static const kernel laplacian{"laplacian", [](item<2> it, mdspan<float, 2> out, mdspan<const float, 2> in) {
                                  const auto y = it[0], x = it[1];
                                  out[it] =
                                      in(y, x - 1) + in(y, x + 1) + in(y - 1, x) + in(y + 1, x) - 4 * in[it];
                                }};
  constexpr int side = 9001;
  constexpr int n = side * side;
  queue& q = gpu.q;
  const int groups = gpu.resident_groups;
  const auto in = gpu.random<float>(n);
  const buffer<float> out{q, n};
  gpu.compare(
      {"grid-stride scale", 0.97, 8.0 * n, [&] { q.launch(scale, nd_range{256 * groups, 256}, out, in); },
       [&] { peer::scale_by_grid_stride(out.data(), in.data(), n, groups); }},
      out);
  gpu.compare({"five-point stencil, 9001 x 9001", 0.97, 8.0 * n,
               [&] {
                 q.launch(laplacian, range{side - 2, side - 2}, properties{global_offset{1, 1}},
                          strided_view{out, {side, side}}, strided_view{in, {side, side}});
               },
               [&] { peer::laplacian(out.data(), in.data(), side); }},
              out, 1e-5);
  gpu.time({"a prime range, 16777213", 1 / 1.5, 0,
            [&] { q.launch(triad<float>(), range{16'777'213}, out, in, in, 3); },
            [&] { q.launch(triad<float>(), range{1 << 24}, out, in, in, 3); }, "kerjit, 2^24"});
}

}  // namespace

void streaming_kernels(arena& gpu) {
  babel_stream(gpu, 1 << 25, "2^25");
  babel_stream(gpu, (1 << 25) + 7, "2^25 + 7");
  triad_by_width<double>(gpu);
  triad_by_width<float>(gpu);
  triad_by_width<std::uint16_t>(gpu);
  triad_by_width<std::uint8_t>(gpu);
  other_shapes(gpu);
}

}  // namespace kerjit::bench
