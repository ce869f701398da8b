// Products of tiles on the CPU, beside OpenBLAS.
#include <cblas.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "bench/support/process.hpp"
#include "bench/support/report.hpp"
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

  const int calls = std::max(static_cast<int>(1e9 / size.rows / size.columns / size.depth), 1);
  const auto repeated = [&](const std::function<void()>& call) {
    // OpenBLAS's idle threads spin for a tenth of a second.
    return [rested = after_a_rest(timed([=] {
              for (int n = 0; n < calls; ++n) call();
            }))] {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      return rested();
    };
  };
  std::vector<trial> trials{repeated([&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size.rows, size.columns, size.depth, 1,
                wide_x.data(), size.depth, wide_w.data(), size.depth, 0, theirs.data(), size.columns);
  })};
  const std::vector<sizes> tiles{{128, 256, 64}, {256, 256, 128}, {512, 256, 64}};
  for (const sizes& tile : tiles) {
    trials.emplace_back(repeated([&] {
      multiply(q, y, x, w, tile);
      q.wait();
    }));
  }
  const std::vector<double> seconds = least_seconds(trials, 5);
  require(q.reduce(abs(y - theirs), maximum{}).get() < 1e-2, name);
  const auto best = std::min_element(seconds.begin() + 1, seconds.end());
  results.add({fmt::format("{} ({})", name, tiles[best - seconds.begin() - 1].text()),
               fmt::format("OpenBLAS for {}, on floats", openblas_get_corename()), *best / calls,
               seconds[0] / calls, target});
}

}  // namespace
}  // namespace kerjit::bench::tiled

int main(int argc, char** argv) {
  namespace bench = kerjit::bench;
  // OpenBLAS takes a processor that is newer than itself for an old one, and reads this as it is loaded.
  if (__builtin_cpu_supports("avx512f") != 0 && openblas_get_corename() == std::string_view{"Haswell"}) {
    bench::set_variable("OPENBLAS_CORETYPE", "SkylakeX");
    execv("/proc/self/exe", argv);
  }
  return bench::run("Tile kernels on the CPU", argc, argv, [](bench::report& results) {
    kerjit::queue q{results.open("cpu")};
    for (const int n : {256, 512, 1000, 1024, 2048}) {
      bench::tiled::race<float>(results, q, "float", {n, n, n}, 0.9);
      bench::tiled::race<kerjit::bfloat16>(results, q, "bfloat16", {n, n, n}, 1.5);
    }
  });
}
