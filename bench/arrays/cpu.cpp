// matmul and sorts on the CPU, beside OpenBLAS and NumPy.
#include <fmt/core.h>

#include "bench/support/python_peers.hpp"
#include "bench/tiles/openblas_peer.hpp"
#include "bench/tiles/product.hpp"

namespace kerjit::bench::tiled {
namespace {

void products(report& results, queue& q) {
  for (const sizes& size : {sizes{256, 256, 256},
                            {1000, 1000, 1000},
                            {2048, 2048, 2048},
                            {512, 1536, 576},
                            {128, 576, 1536},
                            {16, 4096, 4096},
                            {1, 1536, 576},
                            {1, 49152, 576},
                            {64, 64, 50'000},
                            {5000, 30, 300}}) {
    const std::string name = "matmul, " + size.text();
    if (!results.wants(name)) continue;
    const auto x = noise<float>(q, {size.rows, size.depth}, 1);
    const auto w = noise<float>(q, {size.columns, size.depth}, 2);
    const ndarray<float, 2> y{q, {size.rows, size.columns}};
    const ndarray<float, 2> theirs{q, y.extents()};
    const double work = 1.0 * size.rows * size.columns * size.depth;
    const auto ours = [&] {
      q.assign(y, matmul(x, transposed(w)));
      q.wait();
    };
    const std::vector<double> seconds = least_seconds(
        {time_product(work, ours), time_product(work, [&] { multiply_with_openblas(theirs, x, w); })}, 5);
    require(q.reduce(abs(y - theirs), maximum{}).get() < 1e-2, name);
    results.add({name, openblas_name(), seconds[0], seconds[1], 0.9});
  }
}

void sorts(report& results, queue& q) {
  if (!results.wants("sort") && !results.wants("argsort")) return;
  const python_times theirs = run_python_peers(results, "numpy_peers.py", "numpy");
  for (const auto& [lines, length] :
       {std::pair{1, 1 << 10}, {1, 1 << 16}, {1, 1 << 20}, {1, 1 << 24}, {4096, 1000}, {65'536, 64}}) {
    const auto x = noise<float>(q, {lines, length}, 1);
    const ndarray<float, 2> y{q, x.extents()};
    const ndarray<std::int64_t, 2> positions{q, x.extents()};
    for (const bool finds_positions : {false, true}) {
      const std::string name =
          fmt::format("{}, {} x {}", finds_positions ? "argsort" : "sort", lines, length);
      const trial ours = timed([&] {
        finds_positions ? q.argsort(positions, x) : q.sort(y, x);
        q.wait();
      });
      const double seconds = least_seconds({ours}, 7)[0];
      for (auto [next, end] = theirs.equal_range(name); next != end; ++next)
        results.add({name, next->second.first, seconds, next->second.second, 1.5});
    }
  }
}

}  // namespace
}  // namespace kerjit::bench::tiled

int main(int argc, char** argv) {
  namespace bench = kerjit::bench;
  bench::tiled::correct_openblas(argv);
  return bench::run("Products and sorts on the CPU", argc, argv, [](bench::report& results) {
    kerjit::queue q{results.open("cpu")};
    bench::tiled::products(results, q);
    bench::tiled::sorts(results, q);
  });
}
