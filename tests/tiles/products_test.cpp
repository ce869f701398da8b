// mma, in every type and orientation, over arrays that suit the copy engine and arrays that do not.
#include <cmath>

#include "tests/tiles/ways.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

enum class lying : std::uint8_t { rows, columns, odd_rows, split_rows, spaced };

struct product_case {
  int rows, columns, depth;  ///< Of a tile.
  lying a, b, result;
  int shift = 0;        ///< Of the depth's first position.
  int whole_tiles = 1;  ///< Down and across, besides a part of one.
};

struct products {
  tiles& on;

  template <class T>
  strided_view<T, 2> matrix(std::int64_t rows, std::int64_t columns, lying how) {
    const auto pitch = [](std::int64_t n) { return (n + 15) / 16 * 16; };
    if (how == lying::columns)
      return transposed(on.small_numbers<T>(columns, pitch(rows)).slice(all, between{0, rows}));
    if (how == lying::spaced)
      return on.small_numbers<T>(rows, 2 * columns)
          .slice(between{rows - 1, -1, -1}, between{1, 2 * columns, 2});
    if (how == lying::split_rows)
      return on.small_numbers<T>(rows, (2 * pitch(columns)) + (16 / sizeof(T)))
          .slice(all, between{0, columns});
    const int skipped = how == lying::odd_rows ? 1 : 0;
    return on.small_numbers<T>(rows, pitch(columns) + (3 * skipped))
        .slice(all, between{skipped, skipped + columns});
  }

  template <class A, class B = A, class Result = mma_result<A, B>>
  void check(const product_case& c) {
    SCOPED_TRACE(testing::Message() << c.rows << " x " << c.columns << " x " << c.depth);
    const std::int64_t m = (c.whole_tiles * c.rows) + 3;
    const std::int64_t n = (c.whole_tiles * c.columns) + 16;
    const std::int64_t depth = (2 * c.depth) + 5;
    const strided_view<A, 2> a = matrix<A>(m, depth, c.a);
    const strided_view<B, 2> b = matrix<B>(depth, n, c.b);
    const strided_view<Result, 2> y = matrix<Result>(m, n, c.result);
    const std::vector<double> around = on.numbers_in(y.elements());
    const auto multiply = [&](tile_item<2> it, mdspan<Result, 2> to, mdspan<const A, 2> x,
                              mdspan<const B, 2> w, var<int> shift) {
      const auto row = it.get_id(0) * c.rows;
      const auto column = it.get_id(1) * c.columns;
      tile<mma_result<A, B>> sum({c.rows, c.columns});
      for (const auto k : loop(c.shift != 0 ? -shift : var{0}, x.extent(1), c.depth))
        sum = mma(load_tile(x, {row, k}, {c.rows, c.depth}), load_tile(w, {k, column}, {c.depth, c.columns}),
                  sum);
      store_tile(to, {row, column}, sum);
    };
    on.launch(range{(m + c.rows - 1) / c.rows, (n + c.columns - 1) / c.columns}, multiply, y, a, b, c.shift);

    const std::vector<double> left = on.numbers_in(a);
    const std::vector<double> right = on.numbers_in(b);
    std::vector<double> expected = around;
    for (std::int64_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (std::int64_t k = 0; k < depth; ++k) sum += left[(i / n * depth) + k] * right[(k * n) + (i % n)];
      expected[(y.data() - y.elements().data()) + (i / n * y.strides()[0]) + (i % n * y.strides()[1])] =
          Result(sum);
    }
    EXPECT_TRUE(agree(on.numbers_in(y.elements()), expected)) << on.plan;
  }
};

using enum lying;

TEST_P(tiles, multiply_halves_whichever_way_they_lie) {
  products p{*this};
  p.check<bfloat16, bfloat16, bfloat16>({128, 64, 64, rows, columns, rows});
  p.check<half>({64, 128, 32, rows, rows, rows});
  p.check<bfloat16, bfloat16, half>({72, 32, 16, columns, rows, rows});
  p.check<half>({192, 16, 48, columns, columns, columns});
}

TEST_P(tiles, multiply_arrays_of_any_pitch_from_any_position) {
  products p{*this};
  p.check<bfloat16, bfloat16, bfloat16>({128, 32, 64, odd_rows, odd_rows, odd_rows});
  p.check<half>({16, 24, 24, spaced, rows, spaced});
  p.check<bfloat16>({64, 16, 32, rows, columns, rows, 3});
  p.check<half>({8, 8, 16, rows, columns, rows, 8});
}

// With 3 x 3 programs, some pairs share a column, one does not, and the last program is alone.
TEST_P(tiles, multiply_in_pairs_where_rows_split_sectors) {
  products{*this}.check<half>({64, 32, 64, split_rows, split_rows, rows, 0, 2});
  if (GetParam().name == "sm_90") {
    EXPECT_TRUE(plan.ends_with("in pairs")) << plan;
  }
  products{*this}.check<tfloat32>({128, 48, 32, split_rows, columns, rows, 0, 2});
}

TEST_P(tiles, multiply_the_other_types) {
  products p{*this};
  p.check<tfloat32>({64, 32, 32, rows, columns, rows});
  p.check<tfloat32>({24, 16, 8, odd_rows, rows, rows});
  p.check<float8_e4m3, float8_e5m2>({64, 24, 128, rows, columns, rows});
  p.check<std::int8_t, std::uint8_t>({16, 40, 40, odd_rows, rows, rows});
  p.check<float>({32, 16, 8, rows, rows, rows});
  p.check<double>({8, 8, 8, columns, columns, rows});
}

TEST_P(tiles, the_zeros_outside_an_array_are_multiplied_too) {
  const auto first_sum = [&](std::int64_t right_depth, float last) {
    std::vector<float> right(right_depth * 16, 1);
    right[(right_depth - 1) * 16] = last;
    const ndarray<float, 2> a{q, {16, 4}, std::vector<float>(64, -0.0F)};
    const ndarray<float, 2> b{q, {right_depth, 16}, right};
    const ndarray<float, 2> y{q, {16, 16}};
    const auto multiply = [](tile_item<1> /*it*/, mdspan<float, 2> to, mdspan<const float, 2> x,
                             mdspan<const float, 2> w) {
      const tile<float> start = load_tile(to, {0, 0}, {16, 16});
      store_tile(to, {0, 0}, mma(load_tile(x, {0, 0}, {16, 16}), load_tile(w, {0, 0}, {16, 16}), start));
    };
    q.fill(y, -0.0F);
    q.wait();
    launch(range{1}, multiply, y, a, b);
    return numbers_in(y).front();
  };
  EXPECT_FALSE(std::signbit(first_sum(4, 1)));
  EXPECT_TRUE(std::isnan(first_sum(12, INFINITY)));
}

TEST_P(tiles, multiply_lines_and_very_wide_or_tall_tiles) {
  products p{*this};
  p.check<bfloat16>({1, 16, 16, rows, rows, rows});
  p.check<half>({16, 1, 1, rows, rows, rows});
  p.check<half>({8, 264, 16, rows, columns, rows});
  p.check<bfloat16>({264, 8, 16, rows, columns, rows});
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
