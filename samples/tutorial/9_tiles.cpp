// Lesson 9: tiles, which are small matrices that a kernel computes with as a whole. Each point finds its
// nearest centre, and a GPU's tensor cores do the work.
#include <kerjit/kerjit.hpp>

#include <climits>
#include <cmath>
#include <cstdio>
#include <vector>

namespace kj = kerjit;

constexpr int rows = 64;     // points for each program
constexpr int columns = 32;  // centres in each step
constexpr int width = 48;    // no point has more coordinates

int main() {
  // With a tile_item, the lambda is one program for a whole work-group. It sees no thread and no barrier.
  const kj::kernel nearest{"nearest",
                           [](kj::tile_item<1> it, kj::span<int> labels, kj::mdspan<const kj::half, 2> points,
                              kj::mdspan<const kj::half, 2> centres) {
    // What lies outside an array reads as zero and is never stored, so no size need be round.
    auto own = load_tile(points, {it.get_id(0) * rows, 0}, {rows, width});
    kj::tile<float> least({rows, 1}, INFINITY);
    kj::tile<int> label({rows, 1});

    for (auto first : kj::loop(0, centres.extent(0), columns)) {
      auto some = transposed(load_tile(centres, {first, 0}, {columns, width}));
      auto ids = kj::column_ids(columns) + kj::cast<int>(first);

      // mma is the matrix product. The row of squared lengths broadcasts over its rows.
      auto lengths = reduce(kj::cast<float>(some) * some, kj::plus{}, kj::along{0});
      auto distances = where(ids < centres.extent(0), lengths - 2 * mma(own, some), INFINITY);

      auto best = reduce(distances, kj::minimum{}, kj::along{1});
      label = where(best < least, reduce(where(distances == best, ids, INT_MAX), kj::minimum{}, kj::along{1}),
                    label);
      least = min(least, best);
    }
    store_tile(labels, {it.get_id(0) * rows}, label);
  }};

  constexpr int count = 1000;
  constexpr int kinds = 40;  // and so many coordinates
  std::vector<kj::half> points, centres;
  std::vector<int> expected;
  for (int n = 0; n < kinds * kinds; ++n) centres.emplace_back(n / kinds == n % kinds ? 10 : 0);
  for (int i = 0; i < count; ++i) {
    expected.push_back(i * 7 % kinds);
    for (int d = 0; d < kinds; ++d) points.emplace_back(centres[expected[i] * kinds + d] + std::sin(i + d));
  }

  kj::queue q;
  kj::buffer<int> labels{q, count};
  // The range counts programs.
  q.launch(nearest, kj::range{(count + rows - 1) / rows}, labels, kj::ndarray{q, {count, kinds}, points},
           kj::ndarray{q, {kinds, kinds}, centres});

  const std::vector<int> result = q.read(labels);
  std::printf("Of %d points, the first belong to centres %d, %d and %d\n", count, result[0], result[1],
              result[2]);
  return result == expected ? 0 : 1;
}
