// Softmax and layer norm as tile kernels, beside the softmax sample, which lays its rows out by hand.
#include <algorithm>
#include <cmath>

#include "bench/tiles/contest.hpp"
#include "bench/tiles/product.hpp"
#include "samples/softmax/softmax.hpp"

namespace kerjit::bench::tiled {
namespace {

const kernel softmax_rows{
    "softmax_rows", [](tile_item<1> it, mdspan<float, 2> y, mdspan<const float, 2> x, constant<int> rows,
                       constant<int> width) {
      const auto scores = load_tile(x, {it.get_id(0) * rows, 0}, {rows, width}, -INFINITY);
      const auto weights = fast::exp(scores - reduce(scores, maximum{}, along{1}));
      store_tile(y, {it.get_id(0) * rows, 0}, weights * (1 / reduce(weights, plus{}, along{1})));
    }};

const kernel layer_norm{
    "layer_norm", [](tile_item<1> it, mdspan<float, 2> y, mdspan<const float, 2> x, span<const float> gain,
                     span<const float> bias, constant<int> rows, constant<int> width) {
      const auto all = load_tile(x, {it.get_id(0) * rows, 0}, {rows, width});
      const auto centred = all - (reduce(all, plus{}, along{1}) / width);
      const auto scale = rsqrt((reduce(centred * centred, plus{}, along{1}) / width) + 1e-5F);
      store_tile(y, {it.get_id(0) * rows, 0},
                 (centred * scale * load_tile(gain, {0}, {1, width})) + load_tile(bias, {0}, {1, width}));
    }};

}  // namespace

void rows(contest& run) {
  queue& q = run.q;
  for (const int width : {128, 1000, 4096, 12344, 32768}) {
    if (!run.results.wants(fmt::format("rows of {}", width))) continue;
    const int count = (1 << 27) / width;
    const int together = width <= 512 ? 16 : 1;
    const range programs{parts_of(count, together)};
    const buffer<float> scores{q, count * width};
    const buffer<float> theirs{q, scores.size()};
    const strided_view x{scores, {count, width}};
    q.copy(x, noise<float>(q, {count, width}, 1));
    const ndarray<float, 2> y{q, {count, width}};
    const buffer<float> gain{q, std::vector(width, 2.0F)};
    const buffer<float> bias{q, std::vector(width, 1.0F)};
    const softmax::rows_of by_hand{q.get_device(), width};
    const auto timing = [&](const std::function<void(int)>& launch) {
      return run.best_of({{"", launch}}).seconds_of_a_call;
    };
    const std::vector<double> seconds = median_seconds(
        {timing([&](int) { by_hand(q, theirs, scores); }),
         timing([&](int) { q.launch(layer_norm, programs, y, x, gain, bias, together, width); }),
         timing([&](int) { q.launch(softmax_rows, programs, y, x, together, width); })},
        7);
    require(q.reduce(abs(y - strided_view{theirs, {count, width}}), maximum{}).get() < 1e-5, "softmax");
    const double bytes = 2.0 * static_cast<double>(scores.size_bytes());
    run.results.add({fmt::format("layer norm, rows of {}", width), "the softmax sample", seconds[1],
                     seconds[0], 0.97, bytes});
    run.results.add({fmt::format("softmax, rows of {}", width), "the softmax sample", seconds[2], seconds[0],
                     0.97, bytes});
  }
}

}  // namespace kerjit::bench::tiled
