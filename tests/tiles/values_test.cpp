// Tiles as values: reductions, conversions, and kernels that use everything together.
#include <bit>
#include <cmath>

#include "tests/tiles/ways.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// What a reduction gives, if elements a `period` apart are added first, and then neighbours in pairs.
float sum_in_order(const std::vector<float>& values, std::size_t period) {
  std::vector<float> partials(std::bit_ceil(period), -0.0F);
  for (std::size_t n = 0; n < values.size(); ++n) partials[n % period] += values[n];
  for (std::size_t count = partials.size() / 2; count > 0; count /= 2) {
    for (std::size_t n = 0; n < count; ++n) partials[n] = partials[2 * n] + partials[(2 * n) + 1];
  }
  return partials[0];
}

TEST_P(tiles, add_floats_in_one_order_on_every_device) {
  struct order {
    int rows, columns;
    bool has_product;
    std::size_t row_period, column_period;
  };
  for (const order& o :
       {order{1, 5000, false, 1, 1024}, order{24, 200, false, 32, 32}, order{136, 24, true, 192, 8}}) {
    SCOPED_TRACE(o.columns);
    const std::vector<float> values =
        tabulate(o.rows * o.columns, [](int n) { return std::sin(static_cast<float>(n)) * 1e3F; });
    const ndarray<float, 2> sums{q, {2, 5000}, std::vector<float>(10000)};
    launch(
        range{1},
        [&](tile_item<1>, mdspan<float, 2> to, mdspan<const float, 2> from) {
          tile<float> x = load_tile(from, {0, 0}, {o.rows, o.columns});
          if (o.has_product) x += mma(tile<half>({o.rows, 16}), tile<half>({16, o.columns}));
          store_tile(to, {0, 0}, transposed(reduce(x, plus{}, along{1})));
          store_tile(to, {1, 0}, reduce(x, plus{}, along{0}));
        },
        sums, ndarray<float, 2>{q, {o.rows, o.columns}, values});
    std::vector<double> expected(10000);
    for (int i = 0; i < o.rows; ++i)
      expected[i] = sum_in_order(tabulate(o.columns, [&](int j) { return values[(i * o.columns) + j]; }),
                                 o.column_period);
    for (int j = 0; j < o.columns; ++j)
      expected[5000 + j] =
          sum_in_order(tabulate(o.rows, [&](int i) { return values[(i * o.columns) + j]; }), o.row_period);
    EXPECT_TRUE(agree(numbers_in(sums), expected));
  }
}

TEST_P(tiles, scale_a_long_row_in_place_a_part_at_a_time) {
  constexpr int width = 12344;
  const ndarray<int, 2> x = small_numbers<int>(2, width - 3);
  const ndarray<int, 2> gains = small_numbers<int>(2, width);
  std::vector<double> expected = numbers_in(x);
  const std::vector<double> factors = numbers_in(gains);
  launch(
      range{2},
      [](tile_item<1> it, mdspan<int, 2> rows, mdspan<const int, 2> g) {
        const auto row = load_tile(rows, {it, 0}, {1, width});
        store_tile(rows, {it, 0},
                   ((row - reduce(row, maximum{})) * load_tile(g, {0, 0}, {1, width})) +
                       load_tile(g, {1, 2}, {1, width}) + column_ids(width));
      },
      x, gains);
  for (std::size_t n = 0; n < expected.size(); ++n) {
    const std::size_t j = n % (width - 3);
    expected[n] = ((expected[n] - 3) * factors[j]) + factors[width + 2 + j] + static_cast<double>(j);
  }
  EXPECT_TRUE(agree(numbers_in(x), expected));
}

TEST_P(tiles, add_a_product_to_a_sum_of_any_type_in_any_spelling) {
  const ndarray<double, 2> y = small_numbers<double>(1, 5);
  launch(
      range{1},
      [](tile_item<1>, mdspan<double, 2> out) {
        const tile<std::int8_t> bytes({16, 16}, 1);
        const auto halves = cast<half>(row_ids(16) + column_ids(16));
        out(0, 0) = mma(bytes, bytes, tile<float>({16, 16}, 0.5F))(3, 3);
        out(0, 1) = mma(bytes, bytes, tile<std::int64_t>({16, 1}, 1L << 32))(3, 3);
        tile<float> sum({16, 16}, 1);
        for (const auto n : loop(0, out.extent(1) - 3)) sum = (sum * (n + 2)) + mma(halves, halves);
        out(0, 2) = sum(0, 0);
        out(0, 3) = (mma(bytes.slice(0, all), bytes) + row_ids(16))(15, 0);
        out(0, 4) = bit_cast<int>(sum)(16, 0);
      },
      y);
  EXPECT_TRUE(agree(numbers_in(y), {16.5, 0x1p32 + 16, ((2 + 1240) * 3) + 1240, 31, 0}));
}

TEST_P(tiles, take_columns_from_one_dimension_and_slices_at_a_traced_start) {
  const ndarray<int, 1> line = small_numbers<int>(std::array{21L});
  std::vector<double> expected = numbers_in(line);
  launch(
      range{2},
      [](tile_item<1> it, mdspan<int, 1> numbers) {
        const auto column = load_tile(numbers, {it * 16}, {16, 1});
        const tile<int> ids({16, 32}, column_ids(32));
        store_tile(numbers, {it * 16},
                   reduce(column * ids.slice(all, between{it * 8, (it + 1) * 8}), plus{}, along{1}));
        atomic_add_tile(numbers, {it * 16}, row_ids(16));
      },
      line);
  for (int n = 0; n < 21; ++n) expected[n] = (expected[n] * (n < 16 ? 28 : 92)) + (n % 16);
  EXPECT_TRUE(agree(numbers_in(line), expected));
}

TEST_P(tiles, reduce_by_each_operator_to_a_var) {
  const buffer<double> out = zeros<double>(8);
  launch(
      range{1},
      [](tile_item<1>, span<double> to, var<float> nan) {
        const tile<int> n = (row_ids(8) * 24) + column_ids(24) - 100;
        const tile<float> x = where(n == 5, nan, cast<float>(n));
        to[0] = reduce(cast<std::int8_t>(n), plus{});
        to[1] = reduce(x, maximum_number{});
        to[2] = isnan(reduce(x, minimum{}));
        to[3] = reduce(n > -100 || n < -99, logical_and{});
        to[4] = reduce(n == 91 && !(n < 0), logical_or{});
        to[5] = reduce(tile<half>({64, 64}, 32), plus{});
        to[6] = reduce(where(n % 50 == 0, 2.0, 1.0), multiplies{});
        to[7] = reduce(cast<std::uint8_t>(n) & 0x7e, bit_or{});
      },
      out, NAN);
  EXPECT_TRUE(agree(q.read(out), {-864, 91, 1, 1, 1, 131072, 16, 126}));
}

TEST_P(tiles, decode_four_bit_weights_into_a_product) {
  const std::vector<std::int8_t> bytes =
      tabulate(72 * 64, [](int n) { return static_cast<std::int8_t>(n * 37); });
  const ndarray<bfloat16, 2> scales = small_numbers<bfloat16>(4, 72);
  const ndarray<bfloat16, 2> x = small_numbers<bfloat16>(5, 128);
  const ndarray<float, 2> y = small_numbers<float>(5, 72);
  launch(
      range{2},
      [](tile_item<1> it, mdspan<float, 2> to, mdspan<const bfloat16, 2> in, mdspan<const std::int8_t, 2> w,
         mdspan<const bfloat16, 2> s) {
        tile<float> sum({64, 8});
        for (const auto k : loop(0, in.extent(1), 64)) {
          const auto scale = [&](int n) {
            return repeated(transposed(load_tile(s, {k / 32 + n, it * 64}, {1, 64})), 32);
          };
          const tile<float> weights =
              nibbles<float>(load_tile(w, {it * 64, k / 2}, {64, 32})) * joined(scale(0), scale(1));
          sum = mma(cast<bfloat16>(weights), transposed(load_tile(in, {0, k}, {8, 64})), sum);
        }
        store_tile(to, {0, it * 64}, transposed(sum));
      },
      y, x, ndarray<std::int8_t, 2>{q, {72, 64}, bytes}, scales);
  const std::vector<double> factors = numbers_in(scales);
  const std::vector<double> inputs = numbers_in(x);
  std::vector<double> expected(5UL * 72);
  for (int n = 0; n < 5 * 72; ++n) {
    for (int k = 0; k < 128; ++k) {
      const int weight =
          static_cast<std::int8_t>(bytes[(n % 72 * 64) + (k / 2)] * (k % 2 == 0 ? 16 : 1)) >> 4;
      expected[n] += weight * factors[(k / 32 * 72) + (n % 72)] * inputs[(n / 72 * 128) + k];
    }
  }
  EXPECT_TRUE(agree(numbers_in(y), expected));
}

TEST_P(tiles, attend_causally) {
  constexpr int length = 150;
  constexpr int width = 32;
  using input = mdspan<const half, 3>;
  const std::array arrays{small_numbers<half, 3>({2, length, width}),
                          small_numbers<half, 3>({2, length, width}),
                          small_numbers<half, 3>({2, length, width})};
  const ndarray<half, 3> y = small_numbers<half, 3>({2, length, width});
  launch(
      range{2, 2},
      [](tile_item<2> it, mdspan<half, 3> to, input queries, input keys, input values) {
        const auto head = it.get_id(0);
        const auto i = it.get_id(1) * 128;
        const tile<half> asked = load_tile(queries, {head, i, 0}, {128, width});
        tile<float> out({128, width});
        tile<float> total({128, 1});
        tile<float> top({128, 1}, -INFINITY);
        for (const auto j : loop(0, min(i + 128, keys.extent(1)), 32)) {
          auto s = mma(asked, transposed(load_tile(keys, {head, j, 0}, {32, width}))) * 0.125F;
          $if (j + 32 > i) s = where(column_ids(32) + j <= row_ids(128) + i, s, -INFINITY);
          const auto higher = max(top, reduce(s, maximum{}, along{1}));
          const auto p = exp2(s - higher);
          total = total * exp2(top - higher) + reduce(p, plus{}, along{1});
          out = mma(cast<half>(p), load_tile(values, {head, j, 0}, {32, width}), out * exp2(top - higher));
          top = higher;
        }
        store_tile(to, {head, i, 0}, out / total);
      },
      y, arrays[0], arrays[1], arrays[2]);
  const std::array x{numbers_in(arrays[0]), numbers_in(arrays[1]), numbers_in(arrays[2])};
  std::vector<double> expected(2UL * length * width);
  for (int row = 0; row < 2 * length; ++row) {
    double total = 0;
    for (int other = row / length * length; other <= row; ++other) {
      double score = 0;
      for (int d = 0; d < width; ++d) score += x[0][(row * width) + d] * x[1][(other * width) + d];
      total += std::exp2(score / 8);
      for (int d = 0; d < width; ++d)
        expected[(row * width) + d] += std::exp2(score / 8) * x[2][(other * width) + d];
    }
    for (int d = 0; d < width; ++d) expected[(row * width) + d] /= total;
  }
  EXPECT_TRUE(agree(numbers_in(y), expected, 0.005));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
