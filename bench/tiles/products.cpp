// Products, beside cuBLAS and the Python peers of tile_peers.py.
#include <algorithm>
#include <cmath>

#include "bench/tiles/cublas_peer.hpp"
#include "samples/tiles/four_bits.hpp"

namespace kerjit::bench::tiled {
namespace {

template <class T>
constexpr cudaDataType cublas_type = sizeof(T) == 1          ? CUDA_R_8F_E4M3
                                     : sizeof(T) == 4        ? CUDA_R_32F
                                     : std::same_as<T, half> ? CUDA_R_16F
                                                             : CUDA_R_16BF;

/// So many that few rows times them always find their weights in memory, as a model's do, and not in the
/// cache.
int copies_of(const sizes& size, double bytes_of_a_weight) {
  return size.rows > 128
             ? 1
             : static_cast<int>(std::ceil(256e6 / (bytes_of_a_weight * size.columns * size.depth)));
}

template <class T, class Result = T>
struct operands {
  operands(queue& q, const sizes& whole)
      : size{whole},
        y{q, {size.rows, size.columns}},
        theirs{q, {size.rows, size.columns}},
        x{noise<T>(q, {size.rows, size.depth}, 1)} {
    for (int n = 0; n < copies_of(size, sizeof(T)); ++n)
      w.push_back(noise<T>(q, {size.columns, size.depth}, 2));
  }

  [[nodiscard]] entrant cublas(contest& run) const {
    dense_product product{size, cublas_type<T>, cublas_type<Result>, theirs.data(), x.data(), {}};
    for (const auto& each : w) product.w.push_back(each.data());
    return run.best_peer_of(cublas_ways(run, product));
  }

  [[nodiscard]] way ours(queue& q, const sizes& tile) const {
    return {tile.text(), [=, this, &q](int call) { multiply(q, y, x, w[call % w.size()], tile); }};
  }

  sizes size;
  ndarray<Result, 2> y, theirs;
  ndarray<T, 2> x;
  std::vector<ndarray<T, 2>> w;
};

/// For too few tiles to fill the GPU: the two programs of a cluster each take half of the depth.
const kernel split_product{"split_product", [](tile_item<3> it, mdspan<bf16, 2> y, mdspan<const bf16, 2> x,
                                               mdspan<const bf16, 2> w, constant<sizes> t) {
                             const auto row = it.get_id(0) * t.rows;
                             const auto column = it.get_id(1) * t.columns;
                             tile<float> sum({t.rows, t.columns});
                             for (const auto k : loop(it.get_id(2) * t.depth, x.extent(1), 2 * t.depth))
                               sum += mma(load_tile(x, {row, k}, {t.rows, t.depth}),
                                          transposed(load_tile(w, {column, k}, {t.columns, t.depth})));
                             sum = cluster_sum(sum);
                             $if (it.get_id(2) == 0) store_tile(y, {row, column}, sum);
                           }};

/// What a user would give the tuner. `depth` elements are 128 bytes.
std::vector<sizes> tiles_for(const sizes& size, int depth) {
  if (size.rows <= 128) {
    const int rows = parts_of(size.rows, 8) * 8;
    return {{rows, 32, 4 * depth},
            {rows, 32, 2 * depth},
            {rows, 64, 2 * depth},
            {std::min(rows, 64), 64, 4 * depth}};
  }
  return {{128, 256, depth}, {256, 128, depth}, {192, 192, depth},
          {128, 192, depth}, {128, 128, depth}, {128, 64, 2 * depth}};
}

template <class T, class Result = T>
void race(contest& run, const std::string& kind, const sizes& size, double target) {
  const std::string name = kind + ", " + size.text();
  if (!run.results.wants(name)) return;
  const operands<T, Result> all{run.q, size};
  std::vector<way> ways;
  for (const sizes& tile : tiles_for(size, 128 / sizeof(T))) ways.push_back(all.ours(run.q, tile));
  if constexpr (std::same_as<T, bf16>) {
    for (const sizes& tile : {sizes{128, 256, 64}, sizes{128, 128, 64}}) {
      const range programs{parts_of(size.rows, tile.rows), parts_of(size.columns, tile.columns), 2};
      if (size.rows <= 128 || std::cmp_greater(programs.size(), run.q.get_device().compute_units())) continue;
      ways.push_back({tile.text() + ", in halves", [&, tile, programs](int) {
                        run.q.launch(split_product, programs, properties{cluster_size{1, 1, 2}}, all.y, all.x,
                                     all.w[0], tile);
                      }});
    }
  }
  const entrant ours = run.best_of(ways);
  const std::vector<double> seconds =
      median_seconds({ours.seconds_of_a_call, all.cublas(run).seconds_of_a_call}, 7);
  const float error = run.q.reduce(abs(cast<float>(all.y) - all.theirs), maximum{}).get();
  require(error <= 0.05 * std::sqrt(size.depth), name);
  run.results.add({fmt::format("{} ({})", name, ours.name), "cuBLAS", seconds[0], seconds[1], target});
  if (kind == "odd rows") run.add_python_rows(name, ours, seconds[0], target);
}

const kernel swiglu{"swiglu", [](tile_item<2> it, mdspan<bf16, 2> y, mdspan<const bf16, 2> x,
                                 mdspan<const bf16, 2> gate, mdspan<const bf16, 2> up) {
                      const auto row = it.get_id(0) * 128;
                      const auto column = it.get_id(1) * 128;
                      tile<float> a({128, 128});
                      tile<float> b({128, 128});
                      for (const auto k : loop(0, x.extent(1), 64)) {
                        const auto inputs = load_tile(x, {row, k}, {128, 64});
                        a = mma(inputs, transposed(load_tile(gate, {column, k}, {128, 64})), a);
                        b = mma(inputs, transposed(load_tile(up, {column, k}, {128, 64})), b);
                      }
                      store_tile(y, {row, column}, a * b * (0.5F + (0.5F * fast::tanh(a * 0.5F))));
                    }};

}  // namespace

void products(contest& run) {
  for (const sizes& size :
       {sizes{2048, 2048, 2048}, sizes{4096, 4096, 4096}, sizes{8192, 8192, 8192}, sizes{8192, 8192, 512}}) {
    race<bf16>(run, "bfloat16", size, 0.97);
    race<half>(run, "half", size, 0.97);
    race<tfloat32, float>(run, "tfloat32", size, 0.97);
    race<float8_e4m3, bf16>(run, "float8", size, 0.97);
  }
  race<bf16>(run, "bfloat16", {1024, 1024, 1024}, 0.95);
  for (const int side : {4096, 8192}) {
    for (const int rows : {1, 16, 64, 128}) race<bf16>(run, "few rows", {rows, side, side}, 0.95);
  }
  for (const sizes& size : {sizes{4097, 4104, 4096}, sizes{3000, 5000, 776}, sizes{4096, 4096, 4104}})
    race<bf16>(run, "rows of 16 bytes", size, 0.85);
  for (const sizes& size : {sizes{4097, 4099, 4104}, sizes{3000, 5001, 777}})
    race<bf16>(run, "odd rows", size, 1.2);
  for (const sizes& size :
       {sizes{1536, 6144, 1536}, sizes{512, 11008, 4096}, sizes{5120, 5120, 13824}, sizes{16384, 768, 3072},
        sizes{700, 2304, 768}, sizes{2048, 50304, 1024}, sizes{256, 4096, 14336}, sizes{40, 28672, 8192},
        sizes{65536, 128, 128}, sizes{1200, 1200, 20000}})
    race<bf16>(run, "untuned", size, 0.85);
}

void epilogues(contest& run) {
  constexpr sizes size{4096, 14336, 4096};
  if (!run.results.wants("bias and GELU") && !run.results.wants("SwiGLU")) return;
  queue& q = run.q;
  const operands<bf16> all{q, size};
  const auto up = noise<bf16>(q, {size.columns, size.depth}, 3);
  const auto bias = noise<bf16>(q, {size.columns}, 4);
  const auto time = [&](const std::string& name, const way& only) {
    const entrant ours = run.best_of({only});
    run.add_python_rows(name, ours, median_seconds({ours.seconds_of_a_call}, 7)[0], 1.05);
  };
  time("bias and GELU", {"128 x 256 x 64", [&](int) {
                           q.launch(::tiles::linear_gelu, range{size.rows / 128, size.columns / 256}, all.y,
                                    all.x, all.w[0], bias);
                         }});
  time("SwiGLU", {"128 x 128 x 64", [&](int) {
                    q.launch(swiglu, range{size.rows / 128, size.columns / 128}, all.y, all.x, all.w[0], up);
                  }});
}

void four_bits(contest& run) {
  queue& q = run.q;
  for (const int tokens : {16, 64}) {
    const sizes size{tokens, 8192, 8192};
    const std::string name = "4 bits, " + size.text();
    if (!run.results.wants(name)) continue;
    const operands<bf16> wide{q, size};
    const auto scales = noise<bf16>(q, {size.depth / ::tiles::group_size, size.columns}, 3);
    std::vector<ndarray<std::int8_t, 2>> w;
    for (int n = 0; n < copies_of(size, 0.5); ++n) {
      w.push_back({q, {size.columns, size.depth / 2}});
      q.assign(w.back(), wide.w[0].slice(all, between{0, size.depth / 2}) * 20.0F);
    }
    std::vector<way> ways;
    for (const int rows : {64, 128}) {
      for (const int parts : {1, 2}) {
        ways.push_back({fmt::format("{} rows in {} parts", rows, parts), [&, rows, parts](int call) {
                          q.launch(::tiles::four_bit_linear, range{size.columns / rows, parts},
                                   properties{cluster_size{1, parts}}, wide.y, wide.x, w[call % w.size()],
                                   scales, rows, tokens, parts);
                        }});
      }
    }
    const entrant ours = run.best_of(ways);
    const std::vector<double> seconds =
        median_seconds({ours.seconds_of_a_call, wide.cublas(run).seconds_of_a_call}, 7);
    run.results.add(
        {fmt::format("{} ({})", name, ours.name), "cuBLAS on bfloat16", seconds[0], seconds[1], 2});
    run.add_python_rows(name, ours, seconds[0], 4);
  }
}

}  // namespace kerjit::bench::tiled
