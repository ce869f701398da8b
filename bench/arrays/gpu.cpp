// Rows, products, sorts and gathers as array calls, beside cuBLAS, CUB and PyTorch. Every side runs as a
// graph, and the short calls also one by one and in a batch, beside eager PyTorch.
#include <cmath>

#include "bench/arrays/cub_sort.hpp"
#include "bench/tiles/cublas_peer.hpp"

namespace kerjit::bench::tiled {
namespace {

constexpr along last{-1};
using i64 = std::int64_t;

void race_python(contest& run, const std::string& name, double target, const std::function<void()>& work) {
  if (!run.results.wants(name)) return;
  const entrant ours = run.best_of({{"", [&](int) { work(); }}});
  run.add_python_rows(name, ours, median_seconds({ours.seconds_of_a_call}, 5)[0], target);
}

/// For a call that is short enough for the host's part to show.
void race_python_every_way(contest& run, const std::string& name, double target,
                           const std::function<void()>& work) {
  constexpr int calls = 50;
  if (!run.results.wants(name)) return;
  race_python(run, name, target, work);
  for (const bool is_batched : {false, true}) {
    const trial all = timed([&] {
      for (int n = 0; n < calls; ++n) is_batched ? run.q.batch(work) : work();
      run.q.wait();
    });
    run.add_python_rows(name + ", eager", {is_batched ? "in a batch" : "direct", all},
                        median_seconds({all})[0] / calls, target);
  }
}

template <class E>
auto softmax(const E& x) {
  const auto e = exp(x - reduce(x, maximum{}, last));
  return e / reduce(e, plus{}, last);
}

void row_expressions(contest& run) {
  queue& q = run.q;
  for (const int width : {128, 1000, 4096, 12'345, 32'768, 131'072}) {
    const auto x = noise<float>(q, {(1 << 26) / width, width}, 1);
    const auto gain = noise<float>(q, {width}, 2);
    const auto bias = noise<float>(q, {width}, 3);
    const ndarray<float, 2> y{q, x.extents()};
    const auto mean = [&](const auto& e) { return reduce(e, plus{}, last) / width; };
    const auto centred = x - mean(x);
    race_python(run, fmt::format("softmax, rows of {}", width), 1, [&] { q.assign(y, softmax(x)); });
    race_python(run, fmt::format("layer norm, rows of {}", width), 1,
                [&] { q.assign(y, (centred * rsqrt(mean(centred * centred) + 1e-5F) * gain) + bias); });
    race_python(run, fmt::format("rms norm, rows of {}", width), 1,
                [&] { q.assign(y, x * rsqrt(mean(x * x) + 1e-5F) * gain); });
  }
}

/// Returns the speed-up.
double race_cublas(contest& run, const std::string& kind, const sizes& size, double target) {
  queue& q = run.q;
  const auto x = noise<bf16>(q, {size.rows, size.depth}, 1);
  const ndarray<bf16, 2> y{q, {size.rows, size.columns}};
  const ndarray<bf16, 2> theirs{q, y.extents()};
  dense_product product{size, CUDA_R_16BF, CUDA_R_16BF, theirs.data(), x.data(), {}};
  // Few rows find their weights in memory, as a model's do, and not in the cache.
  std::vector<ndarray<bf16, 2>> w(size.rows > 128 ? 1 : parts_of(1 << 27, size.columns * size.depth));
  for (auto& each : w) product.w.push_back((each = noise<bf16>(q, {size.columns, size.depth}, 2)).data());
  const entrant ours =
      run.best_of({{"", [&](int call) { q.assign(y, matmul(x, transposed(w[call % w.size()]))); }}});
  const std::vector<double> seconds = median_seconds(
      {ours.seconds_of_a_call, run.best_peer_of(cublas_ways(run, product)).seconds_of_a_call}, 5);
  require(q.reduce(abs(cast<float>(y) - theirs), maximum{}).get() <= 0.05 * std::sqrt(size.depth),
          size.text());
  run.results.add({kind + ", " + size.text(), "cuBLAS", seconds[0], seconds[1], target});
  return seconds[1] / seconds[0];
}

void matrix_products(contest& run) {
  if (!run.results.wants("matmul")) return;
  double logarithms = 0;
  int count = 0;
  // Layers of Llama 3 8B, Llama 3.2 1B and GPT-2, and GPT-2's output, padded.
  for (const auto& [columns, depth] :
       {std::pair{6144, 4096}, {4096, 14'336}, {8192, 2048}, {2304, 768}, {768, 3072}, {50'304, 768}}) {
    for (const int rows : {1, 32, 256, 1500, 8192}) {
      logarithms += std::log(race_cublas(run, "matmul", {rows, columns, depth}, 0.85));
      ++count;
    }
  }
  run.results.add({"matmul, geometric mean", "cuBLAS", 1, std::exp(logarithms / count), 0.97});
  for (const sizes& size : {sizes{2048, 50'257, 768}, sizes{3000, 5001, 777}})
    race_cublas(run, "matmul with odd rows", size, 3);
}

void product_epilogues(contest& run) {
  queue& q = run.q;
  const auto x = noise<bf16>(q, {4096, 4096}, 1);
  const auto w = noise<bf16>(q, {2, 14'336, 4096}, 2);
  const auto bias = noise<bf16>(q, {14'336}, 3);
  const ndarray<bf16, 2> y{q, {4096, 14'336}};
  const auto gate = matmul(x, transposed(w.slice(0, all, all)));
  race_python(run, "bias and ReLU", 1.05, [&] { q.assign(y, max(gate + bias, 0.0F)); });
  race_python(run, "SwiGLU", 1.05,
              [&] { q.assign(y, gate / (1 + exp(-gate)) * matmul(x, transposed(w.slice(1, all, all)))); });
}

void long_sorts(contest& run) {
  queue& q = run.q;
  for (const int bits : {10, 13, 16, 20, 24, 28}) {
    for (const bool has_values : {false, true}) {
      const std::string name = fmt::format("sort of 2^{} {}", bits, has_values ? "pairs" : "keys");
      if (!run.results.wants(name)) continue;
      const auto keys = noise<float>(q, {1 << bits}, 1);
      const auto values = noise<int>(q, {1 << bits}, 2);
      const ndarray<float, 1> sorted{q, keys.extents()};
      const ndarray<float, 1> theirs{q, keys.extents()};
      const ndarray<int, 1> moved{q, keys.extents()};
      const auto peer = cub_sort(run.stream, theirs.data(), moved.data(), keys.data(),
                                 has_values ? values.data() : nullptr, 1 << bits);
      const entrant ours =
          run.best_of({{"", [&](int) {
                          has_values ? q.sort_by_key(sorted, moved, keys, values) : q.sort(sorted, keys);
                        }}});
      const std::vector<double> seconds = median_seconds(
          {ours.seconds_of_a_call, run.best_peer_of({{"", [&](int) { peer(); }}}).seconds_of_a_call}, 5);
      require(q.reduce(sorted == theirs, logical_and{}).get(), name);
      run.results.add({name, "CUB", seconds[0], seconds[1], 0.95});
    }
  }
}

void row_sorts(contest& run) {
  queue& q = run.q;
  for (const auto& [lines, length, k] : {std::array{4096, 1000, 1000},
                                         {32, 128'256, 128'256},
                                         {1, 128'256, 50},
                                         {32, 128'256, 50},
                                         {1, 1 << 26, 50},
                                         {16'384, 256, 8}}) {
    const auto x = noise<float>(q, {lines, length}, 1);
    const ndarray<float, 2> best{q, {lines, k}};
    const ndarray<i64, 2> positions{q, {lines, k}};
    race_python(run, fmt::format("first {} of {} x {}", k, lines, length), k == length ? 1.5 : 2,
                [&] { q.top_k(best, positions, x); });
  }
}

void short_calls(contest& run) {
  queue& q = run.q;
  const auto x = noise<bf16>(q, {32, 768}, 1);
  const auto w = noise<bf16>(q, {2304, 768}, 2);
  const ndarray<bf16, 2> y{q, {32, 2304}};
  const auto keys = noise<float>(q, {32, 1000}, 3);
  const ndarray<float, 2> out{q, keys.extents()};
  race_python_every_way(run, "product of 32 x 2304 x 768", 0.85,
                        [&] { q.assign(y, matmul(x, transposed(w))); });
  race_python_every_way(run, "softmax of 32 x 1000", 1, [&] { q.assign(out, softmax(keys)); });
  race_python_every_way(run, "sort of 32 x 1000", 1.5, [&] { q.sort(out, keys); });
  const auto cool = [](const var<float>& logit) { return logit / 0.8F; };
  race_python_every_way(run, "softmax of 32 x 1000 through elementwise", 1,
                        [&] { q.assign(out, softmax(elementwise(cool, keys))); });
}

void samplers(contest& run) {
  queue& q = run.q;
  for (const int batch : {1, 32}) {
    const auto logits = noise<float>(q, {batch, 128'256}, 1);
    const ndarray<float, 2> best{q, {batch, 50}};
    const ndarray<i64, 2> ids{q, {batch, 50}};
    const ndarray<i64, 2> tokens{q, {batch, 1}};
    race_python_every_way(run, fmt::format("sampler, batch {}", batch), 2, [&] {
      q.top_k(best, ids, logits);
      q.inclusive_scan(best, softmax(best / 0.8F), plus{}, last);
      const auto mass = reduce(where(best >= 0.9F, best, 1.0F), minimum{}, last);
      const auto rank = reduce(best < random_uniform(1, {batch, 1}) * mass, plus{}, last);
      q.assign(tokens, take(ids.elements(), (reshaped(iota{batch}, {batch, 1}) * 50) + min(rank, 49)));
    });
  }
}

void gathers(contest& run) {
  queue& q = run.q;
  for (const auto& [rows, width, count] :
       {std::array{128'256, 1024, 32'768}, {1 << 24, 1, 1 << 24}, {4096, 128, 32}}) {
    const auto table = noise<float>(q, {rows, width}, 1);
    const ndarray<float, 2> some{q, {count, width}};
    const buffer<i64> indices{q, count};
    q.assign(indices, min(random_uniform(2, {count}) * rows, rows - 1));
    const std::string size = fmt::format("{} of {} x {}", count, rows, width);
    race_python_every_way(run, "take, " + size, 1, [&] { q.assign(some, take(table, indices)); });
    race_python_every_way(run, "scatter, " + size, 1, [&] { q.scatter(table, indices, some); });
    race_python_every_way(run, "scatter with plus, " + size, 1,
                          [&] { q.scatter(table, indices, some, plus{}); });
  }
}

}  // namespace
}  // namespace kerjit::bench::tiled

int main(int argc, char** argv) {
  namespace tiled = kerjit::bench::tiled;
  return kerjit::bench::run("Array calls", argc, argv, [](kerjit::bench::report& results) {
    tiled::contest run{results, "torch_peers.py"};
    for (const auto& part :
         {tiled::row_expressions, tiled::matrix_products, tiled::product_epilogues, tiled::long_sorts,
          tiled::row_sorts, tiled::short_calls, tiled::samplers, tiled::gathers})
      part(run);
  });
}
