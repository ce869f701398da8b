// Tiles and memory: edges, slices, the order of accesses, and effects.
#include <algorithm>
#include <limits>

#include "tests/tiles/ways.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using matrix = mdspan<float, 2>;
using input = mdspan<const half, 2>;

/// As a product makes a kernel use the matrix layout and the producer.
tile<float> through_a_product(const tile<half>& x) {
  return mma(x, cast<half>(row_ids(x.columns()) == column_ids(x.columns())));
}

TEST_P(tiles, load_zeros_outside_and_store_nothing_there_at_any_position) {
  constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  const ndarray<half, 2> x = small_numbers<half>(20, 40);
  const std::vector<double> from = numbers_in(x);
  const auto copy = [](tile_item<1>, matrix y, input source, var<std::int64_t> row,
                       var<std::int64_t> column) {
    store_tile(y, {0, 0}, through_a_product(load_tile(source, {row, column}, {16, 32})));
    store_tile(y, {16, 0}, load_tile(source, {row, column}, {16, 32}, 9));
  };
  const auto paint = [](tile_item<1>, mdspan<half, 2> y, var<std::int64_t> row, var<std::int64_t> column) {
    store_tile(y, {row, column}, through_a_product(tile<half>({16, 32}, 9)));
  };
  for (const auto& [row, column] : std::vector<std::pair<std::int64_t, std::int64_t>>{
           {8, 16}, {-3, -8}, {5, 3}, {1L << 32, 0}, {0, (1L << 32) + 8}, {far, -far - 1}}) {
    SCOPED_TRACE(testing::Message() << row << ", " << column);
    const ndarray<float, 2> y = small_numbers<float>(32, 32);
    const ndarray<half, 2> canvas{q, {20, 40}, q.read(x)};
    launch(range{1}, copy, y, x, row, column);
    launch(range{1}, paint, canvas, row, column);
    std::vector<double> loaded(32UL * 32);
    std::vector<double> painted = from;
    for (int n = 0; n < 16 * 32; ++n) {
      const bool is_inside =
          row >= -(n / 32) && row < 20 - (n / 32) && column >= -(n % 32) && column < 40 - (n % 32);
      const std::int64_t at = is_inside ? ((row + (n / 32)) * 40) + column + (n % 32) : 0;
      loaded[n] = is_inside ? from[at] : 0;
      loaded[n + (16 * 32)] = is_inside ? from[at] : 9;
      if (is_inside) painted[at] = 9;
    }
    EXPECT_TRUE(agree(numbers_in(y), loaded));
    EXPECT_TRUE(agree(numbers_in(canvas), painted));
  }
  const ndarray<float, 2> y = small_numbers<float>(16, 32);
  launch(range{1}, copy, y, ndarray<half, 2>{q, {0, 40}}, 0, 0);
  EXPECT_TRUE(agree(numbers_in(y), std::vector<double>(16UL * 32)));
}

TEST_P(tiles, reach_inner_dimensions_through_slices_with_the_copy_engine) {
  const ndarray<half, 4> x = small_numbers<half, 4>({2, 20, 3, 16});
  const ndarray<float, 4> y = small_numbers<float, 4>({2, 20, 3, 16});
  const auto copy = [](tile_item<3> it, mdspan<float, 4> to, mdspan<const half, 4> from) {
    const auto batch = it.get_id(0);
    const auto head = it.get_id(1);
    const tile<half> rows = load_tile(from.slice(all, all, head, all), {batch, it.get_id(2) * 8, 0}, {8, 16});
    store_tile(to.slice(batch, all, head, all), {it.get_id(2) * 8, 0}, through_a_product(rows));
  };
  launch(range{2, 3, 3}, copy, y, x);
  EXPECT_TRUE(agree(numbers_in(y), numbers_in(x)));
  if (GetParam().name == "sm_90") {
    EXPECT_NE(plan.find("1 of them by tensor copies"), std::string::npos) << plan;
  }
}

TEST_P(tiles, see_their_programs_earlier_stores_and_not_its_later_ones) {
  const ndarray<half, 3> x = small_numbers<half, 3>({3, 16, 16});
  std::vector<double> expected = numbers_in(x);
  launch(
      range{3},
      [](tile_item<1> it, mdspan<half, 3> m) {
        for ([[maybe_unused]] const auto pass : loop(0, m.extent(0))) {
          const tile<half> before = load_tile(m, {it, 0, 0}, {16, 16});
          store_tile(m, {it, 0, 0}, transposed(before) + half{1});
          m(it, 3, 12) += m(it, 15, 0);
          store_tile(m, {it, 8, 0},
                     through_a_product(load_tile(m, {it, 0, 0}, {8, 16})) - before.slice(between{0, 8}, all));
        }
      },
      x);
  for (int pass = 0; pass < 9; ++pass) {
    double* const m = &expected[256UL * (pass / 3)];
    const std::vector before(m, m + 256);
    for (int n = 0; n < 256; ++n) m[n] = before[(n % 16 * 16) + (n / 16)] + 1;
    m[(3 * 16) + 12] += m[15L * 16];
    for (int n = 0; n < 128; ++n) m[128 + n] = m[n] - before[n];
  }
  EXPECT_TRUE(agree(numbers_in(x), expected));
}

TEST_P(tiles, have_each_effect_once_for_a_program_or_for_an_element) {
  const buffer<int> counts = zeros<int>(4);
  const ndarray<int, 2> tickets{q, {1, 48}};
  const ndarray<float, 2> sums = small_numbers<float>(5, 11);
  std::vector<double> expected = numbers_in(sums);
  launch(
      range{3},
      [](tile_item<1>, span<int> n, mdspan<int, 2> seen, matrix totals) {
        const var<int> turn = atomic_ref{n[0]}.fetch_add(1);
        elementwise([&](var<int>, var<int>) { atomic_ref{n[1]}.fetch_add(1); }, row_ids(24), column_ids(40));
        const tile<int> drawn =
            elementwise([&](var<int>) { return atomic_ref{n[2]}.fetch_add(1); }, row_ids(16));
        store_tile(seen, {0, turn * 16},
                   transposed(reduce(drawn + (0 * column_ids(16)), maximum{}, along{1})));
        atomic_add_tile(totals, {-1, 2}, through_a_product(tile<half>({8, 16}, 2)));
      },
      counts, tickets, sums);
  EXPECT_EQ(q.read(counts), (std::vector{3, 3 * 24 * 40, 48, 0}));
  const std::vector<int> drawn = q.read(tickets);
  EXPECT_TRUE(std::ranges::is_permutation(drawn, counting(48)));
  for (std::size_t n = 0; n < expected.size(); ++n) expected[n] += n % 11 >= 2 ? 6 : 0;
  EXPECT_TRUE(agree(numbers_in(sums), expected));
}

TEST_P(tiles, scatter_rows_and_look_up_elements_in_tables_and_arrays) {
  const ndarray<float, 2> y{q, {10, 8}, std::vector<float>(80)};
  launch(
      range{1},
      [](tile_item<1>, matrix to, span<const int> order) {
        const span<const int> squares = constant_table(std::array{0, 1, 4, 9, 16, 25, 36, 49});
        const auto look_up = [&](var<int> i, var<int> j) {
          var<int[8]> own;
          for (const auto n : loop(0, 8)) own[n] = squares[n] + i;
          return own[j];
        };
        store_tile(to, {transposed(load_tile(order, {0}, {1, 8})), 0},
                   elementwise(look_up, row_ids(8), column_ids(8)));
      },
      y, upload<int>({9, -1, 0, 10, 4, 3, 2, 1}));
  std::vector<double> expected(80);
  for (const auto& [i, row] : {std::pair{0, 9}, {2, 0}, {4, 4}, {5, 3}, {6, 2}, {7, 1}}) {
    for (int j = 0; j < 8; ++j) expected[(8 * row) + j] = (j * j) + i;
  }
  EXPECT_TRUE(agree(numbers_in(y), expected));
}

TEST_P(tiles, leave_loops_and_programs_between_a_load_and_its_last_use) {
  const ndarray<half, 2> x = small_numbers<half>(8, 16L * 40);
  const std::vector<double> from = numbers_in(x);
  const ndarray<float, 3> y{q, {12, 8, 16}, std::vector<float>(12UL * 128)};
  const std::vector counts{0, 1, 40, 2, 0, 0, 33, 7, 20, 1, 19, 40};
  launch(
      range{12},
      [](tile_item<1> it, mdspan<float, 3> to, input source, span<const int> passes) {
        const tile<half> first = load_tile(source, {0, 0}, {8, 16});
        tile<float> sum({8, 16});
        for (const auto k : loop(0, passes[it])) {
          const tile<half> next = load_tile(source, {0, 16 * k}, {8, 16});
          $if (k == 6 && it == 7) $return;
          $if (k == 35) $break;
          $if (k % 3 == 1) $continue;
          sum += through_a_product(next);
        }
        store_tile(to, {it, 0, 0}, sum + through_a_product(first));
      },
      y, x, upload(counts));
  std::vector<double> expected(12UL * 128);
  for (int n = 0; n < 12 * 128; ++n) {
    const double* const row = &from[(n / 16 % 8 * 640) + (n % 16)];
    for (long k = 0; k < std::min(counts[n / 128], 35); ++k) expected[n] += k % 3 == 1 ? 0 : row[16 * k];
    expected[n] = n / 128 == 7 ? 0 : expected[n] + row[0];
  }
  EXPECT_TRUE(agree(numbers_in(y), expected));
}

TEST_P(tiles, sum_over_a_cluster) {
  if (GetParam().arch != 0 && GetParam().arch < 90) GTEST_SKIP() << "this GPU has no clusters";
  const ndarray<half, 2> x = small_numbers<half>(24, 16L * 12);
  const std::vector<double> from = numbers_in(x);
  const ndarray<float, 3> y = small_numbers<float, 3>({6, 24, 16});
  cluster = 3;
  launch(
      range{6},
      [](tile_item<1> it, mdspan<float, 3> to, input source) {
        tile<float> sum({24, 16});
        for (const auto k : loop(it * 32, it * 32 + 32, 16))
          sum += through_a_product(load_tile(source, {0, k}, {24, 16}));
        store_tile(to, {it, 0, 0}, cluster_sum(sum));
      },
      y, x);
  std::vector<double> expected(6UL * 24 * 16);
  for (int n = 0; n < 6 * 24 * 16; ++n) {
    for (int k = 0; k < 6; ++k)
      expected[n] += from[(n / 16 % 24 * 192) + (n / (3 * 24 * 16) * 96) + (16 * k) + (n % 16)];
  }
  EXPECT_TRUE(agree(numbers_in(y), expected));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
