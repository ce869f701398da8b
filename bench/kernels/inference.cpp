// Kernels on quantised and 16-bit data.
#include <fmt/core.h>

#include <array>

#include "bench/kernels/arena.hpp"
#include "bench/kernels/peer.hpp"

namespace kerjit::bench {
namespace {

void q4_matvec(arena& gpu, int rows, int blocks) {
  using words = vec<std::uint32_t, 4>;
  using bytes = vec<std::int32_t, 8>;
  static const kernel k{"q4 matvec", properties{work_group_size<128>},
                        [](nd_item<1> it, span<float> y, span<const words> weights,
                           span<const half> weight_scales, span<const bytes> x, span<const float> x_scales) {
                          const auto lanes = it.get_sub_group();
                          const auto row = it.get_global_id(0) / 32;
                          const auto count = cast<int>(x.size());
                          var<float> sum = 0;
                          for (const auto b : loop(lanes.get_local_id(), count, 32)) {
                            const auto w = weights[row * count + b];
                            const auto values = x[b];
                            var<int> product = 0;
                            for (int n = 0; n < 8; ++n)
                              product =
                                  dp4a(cast<int>(w[n % 4] >> (n / 4 * 4) & 0x0f0f0f0f), values[n], product);
                            sum += weight_scales[row * count + b] * x_scales[b] * product;
                          }
                          sum = reduce_over_group(lanes, sum, plus{});
                          $if (lanes.leader()) y[row] = sum;
                        }};
  const auto weights = gpu.random<std::uint32_t>(4L * rows * blocks);
  const auto weight_scales = gpu.random<half>(std::int64_t{rows} * blocks);
  const auto x = gpu.random<std::uint32_t>(8L * blocks);
  const auto x_scales = gpu.random<float>(blocks);
  const buffer<float> y{gpu.q, rows};
  gpu.compare({fmt::format("Q4 matrix-vector, {} x {}", rows, 32 * blocks), 0.97, 18.0 * rows * blocks,
               [&] {
                 gpu.q.launch(k, nd_range{32 * rows, 128}, y, numbers_of<words>(weights), weight_scales,
                              numbers_of<bytes>(x), x_scales);
               },
               [&] {
                 peer::q4_matvec(y.data(), weights.data(), weight_scales.data(), x.data(), x_scales.data(),
                                 rows, blocks);
               }},
              y, 1e-2);
}

void layer_norm(arena& gpu) {
  using eight = vec<bfloat16, 8>;
  constexpr int width = 4096;
  static const kernel k{
      "layer norm", properties{work_group_size<256>},
      [](nd_item<1> it, span<eight> out, span<const eight> in, span<const eight> gain,
         span<const eight> bias) {
        const auto id = it.get_local_id(0);
        const auto start = it.get_group(0) * 512 + id;
        const std::array x{cast<float>(in[start]), cast<float>(in[start + 256])};
        const auto mean_of = [&](auto term) {
          var<float> sum = 0;
          for (const auto& part : x) {
            for (const auto& each : part) sum += term(each);
          }
          return reduce_over_group(it.get_group(), sum, plus{}) / width;
        };
        const auto mean = mean_of([](const var<float>& each) { return each; });
        const auto scale =
            rsqrt(mean_of([&](const var<float>& each) { return (each - mean) * (each - mean); }) + 1e-5F);
        for (int part = 0; part < 2; ++part) {
          const auto column = 256 * part + id;
          out[start + 256 * part] = cast<bfloat16>((x.at(part) - mean) * scale * cast<float>(gain[column]) +
                                                   cast<float>(bias[column]));
        }
      }};
  constexpr int rows = 32768;
  const auto in = gpu.random<bfloat16>(std::int64_t{rows} * width);
  const auto gain = gpu.random<bfloat16>(width);
  const auto bias = gpu.random<bfloat16>(width);
  const buffer<bfloat16> out{gpu.q, in.size()};
  gpu.compare({"bf16 layer norm, 32768 x 4096", 0.97, 4.0 * rows * width,
               [&] {
                 gpu.q.launch(k, nd_range{256 * rows, 256}, numbers_of<eight>(out), numbers_of<eight>(in),
                              numbers_of<eight>(gain), numbers_of<eight>(bias));
               },
               [&] { peer::layer_norm(out.data(), in.data(), gain.data(), bias.data(), rows); }},
              out, 1e-2);
}

}  // namespace

void inference_kernels(arena& gpu) {
  q4_matvec(gpu, 65536, 128);
  q4_matvec(gpu, 16384, 448);
  layer_norm(gpu);
}

}  // namespace kerjit::bench
