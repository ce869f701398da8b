// The product that the benchmarks time, whose tile is a constant.
#pragma once

#include <fmt/core.h>

#include <string>

#include "samples/tiles/linear.hpp"

namespace kerjit::bench::tiled {

using ::tiles::bf16;

/// Of a product, or of one tile of it.
struct sizes {
  int rows;
  int columns;
  int depth;

  [[nodiscard]] std::string text() const { return fmt::format("{} x {} x {}", rows, columns, depth); }
};
KJ_STRUCT(sizes, rows, columns, depth);

inline int parts_of(std::int64_t whole, int part) { return static_cast<int>((whole + part - 1) / part); }

/// y = x w^T.
template <class Result, class T>
void multiply(queue& q, const strided_view<Result, 2>& y, const strided_view<T, 2>& x,
              const strided_view<T, 2>& w, const sizes& each) {
  static const kernel product{"product", [](tile_item<2> it, mdspan<Result, 2> out, mdspan<const T, 2> a,
                                            mdspan<const T, 2> b, constant<sizes> t) {
                                const auto row = it.get_id(0) * t.rows;
                                const auto column = it.get_id(1) * t.columns;
                                store_tile(out, {row, column},
                                           ::tiles::product(a, b, row, column, {t.rows, t.columns}, t.depth));
                              }};
  q.launch(product, range{parts_of(y.extent(0), each.rows), parts_of(y.extent(1), each.columns)}, y, x, w,
           each);
}

/// Numbers of the standard normal distribution. A device's speed depends on its data.
template <class T, std::size_t Rank>
ndarray<T, Rank> noise(queue& q, const std::int64_t (&extents)[Rank], int seed) {
  static const kernel draw{"draw", [](item<1> it, span<T> out, var<int> stream) {
                             out[it] = random_stream{stream, it.get_id(0)}.normal();
                           }};
  const ndarray<T, Rank> made{q, std::to_array(extents)};
  q.launch(draw, range{made.elements().size()}, made, seed);
  return made;
}

}  // namespace kerjit::bench::tiled
