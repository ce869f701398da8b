// Products of tiles on the CPU, beside OpenBLAS.
#include <algorithm>

#include "bench/support/report.hpp"
#include "bench/tiles/openblas_peer.hpp"
#include "bench/tiles/product.hpp"

namespace kerjit::bench::tiled {
namespace {

template <class T>
void race(report& results, queue& q, const std::string& kind, const sizes& size, double target) {
  const std::string name = kind + ", " + size.text();
  if (!results.wants(name)) return;
  const auto x = noise<T>(q, {size.rows, size.depth}, 1);
  const auto w = noise<T>(q, {size.columns, size.depth}, 2);
  const ndarray<float, 2> y{q, {size.rows, size.columns}};
  const ndarray<float, 2> theirs{q, y.extents()};
  const ndarray<float, 2> wide_x{q, x.extents()};
  const ndarray<float, 2> wide_w{q, w.extents()};
  q.assign(wide_x, x);
  q.assign(wide_w, w);
  q.wait();

  const double work = 1.0 * size.rows * size.columns * size.depth;
  std::vector<trial> trials{time_product(work, [&] { multiply_with_openblas(theirs, wide_x, wide_w); })};
  const std::vector<sizes> tiles{
      {64, 64, 128}, {128, 128, 128}, {128, 256, 64}, {256, 256, 128}, {512, 256, 64}};
  for (const sizes& tile : tiles) {
    trials.emplace_back(time_product(work, [&] {
      multiply(q, y, x, w, tile);
      q.wait();
    }));
  }
  const std::vector<double> seconds = least_seconds(trials, 5);
  require(q.reduce(abs(y - theirs), maximum{}).get() < 1e-2, name);
  const auto best = std::min_element(seconds.begin() + 1, seconds.end());
  results.add({fmt::format("{} ({})", name, tiles[best - seconds.begin() - 1].text()),
               openblas_name() + ", on floats", *best, seconds[0], target});
}

}  // namespace
}  // namespace kerjit::bench::tiled

int main(int argc, char** argv) {
  namespace bench = kerjit::bench;
  bench::tiled::correct_openblas(argv);
  return bench::run("Tile kernels on the CPU", argc, argv, [](bench::report& results) {
    kerjit::queue q{results.open("cpu")};
    for (const int n : {256, 512, 1000, 1024, 2048}) {
      bench::tiled::race<float>(results, q, "float", {n, n, n}, 0.9);
      bench::tiled::race<kerjit::bfloat16>(results, q, "bfloat16", {n, n, n}, 1.5);
    }
  });
}
