// From a kernel's lambda to loaded code, with nothing cached.
#include <random>

#include "bench/tiles/contest.hpp"
#include "bench/tiles/product.hpp"
#include "samples/tiles/attention.hpp"

namespace kerjit::bench::tiled {

void cold_compiles(contest& run) {
  if (!run.results.wants("cold compile")) return;
  queue& q = run.q;
  // A number that no cache has seen makes each kernel new.
  std::mt19937 random{std::random_device{}()};
  const auto fresh = [&] { return std::uniform_real_distribution<float>{1, 100}(random); };
  const auto time = [&](const std::string& what, double allowed, const std::function<void()>& launch) {
    const double seconds = median_seconds({timed([&] { q.precompile(launch).wait(); })}, 3)[0];
    run.results.add({"cold compile of " + what, "the time allowed", seconds, allowed, 1, 0, true});
  };
  const ndarray<bf16, 3> in{q, {1, 256, 128}};
  const ndarray<bf16, 3> out{q, {1, 256, 128}};
  time("a product", 0.5, [&] {
    const kernel scaled{"scaled", [scale = fresh()](tile_item<2> it, mdspan<bf16, 2> y,
                                                    mdspan<const bf16, 2> x, mdspan<const bf16, 2> w) {
                          const auto row = it.get_id(0) * 128;
                          const auto column = it.get_id(1) * 256;
                          store_tile(y, {row, column},
                                     ::tiles::product(x, w, row, column, {128, 256}, 64) * scale);
                        }};
    q.launch(scaled, range{2, 1}, out.slice(0, all, all), in.slice(0, all, all), in.slice(0, all, all));
  });
  time("attention", 0.7, [&] {
    q.launch(::tiles::attend, range{1, 2}, out, in, in, in, ::tiles::attention_shape{.cap = fresh()});
  });
}

}  // namespace kerjit::bench::tiled
