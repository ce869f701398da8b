// Reductions inside expressions, and scans along an axis.
#include <algorithm>
#include <cmath>

#include "tests/arrays/arrays.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr along last{-1};

numbers softmax(numbers x, i64 width, double scale = 1) {
  for (auto row = x.begin(); row != x.end(); row += width) {
    const double top = *std::max_element(row, row + width);
    std::for_each(row, row + width, [&](double& each) { each = std::exp((each - top) * scale); });
    const double total = std::accumulate(row, row + width, 0.0);
    std::for_each(row, row + width, [&](double& each) { each /= total; });
  }
  return x;
}

template <class E>
auto softmax_of(const E& x, along axis = last) {
  const auto e = exp(x - reduce(x, maximum{}, axis));
  return e / reduce(e, plus{}, axis);
}

TEST_P(arrays, a_softmax_takes_rows_of_any_width_in_place) {
  for (const i64 width : {1, 3, 24, 333, 1000, 4096, 40'004, 300'001}) {
    const auto x = drawn<float>({width < 5000 ? 37 : 3, width});
    const numbers expected = softmax(read(x), width, 0.5);
    q.assign(x, softmax_of(x * 0.5F));
    EXPECT_TRUE(agree(read(x), expected, 1e-5 / static_cast<double>(width))) << width;
  }
}

TEST_P(arrays, a_layer_norm_converts_and_broadcasts) {
  constexpr int width = 520;
  const auto x = drawn<bfloat16>({2, 3, width});
  const auto gain = drawn<bfloat16>({width});
  const auto centred = x - (reduce(cast<float>(x), plus{}, last) / width);
  const auto variance = reduce(centred * centred, plus{}, last) / width;
  const ndarray<float, 3> y{q, x.extents()};
  q.assign(y, centred * rsqrt(variance) * gain);

  numbers expected = read(x);
  numbers variances;
  const numbers gains = read(gain);
  for (auto row = expected.begin(); row != expected.end(); row += width) {
    const double mean = std::accumulate(row, row + width, 0.0) / width;
    variances.push_back((std::inner_product(row, row + width, row, 0.0) / width) - (mean * mean));
    for (int n = 0; n < width; ++n) row[n] = (row[n] - mean) / std::sqrt(variances.back()) * gains[n];
  }
  EXPECT_TRUE(agree(read(y), expected, 1e-5));
  EXPECT_TRUE(agree(read(variance), variances, 1e-5));
}

TEST_P(arrays, reductions_of_other_axes_and_shapes_come_first) {
  const auto x = drawn<float>({40, 40});
  EXPECT_TRUE(agree(read(transposed(softmax_of(x, along{0}))), softmax(read(transposed(x)), 40), 1e-6));
  const auto sums = reduce(x, plus{}, last);
  const auto known = q.reduce(x, plus{}, last);
  EXPECT_EQ(read(x + sums + transposed(sums)), read(x + known + transposed(known)));
  EXPECT_EQ(read(sums.slice(all, 0) * 2), read(known * 2));
  EXPECT_EQ(read(x - reduce(x, maximum{})), read(x - 3));
  const auto first = [](const var<float>& a, const var<float>& /*b*/) { return a; };
  EXPECT_EQ(read(x - reduce(x, first, last)), read(x - x.slice(all, between{0, 1})));
  EXPECT_EQ(q.reduce(sums, plus{}).get(), q.reduce(x, plus{}).get());
}

TEST_P(arrays, rows_keep_nan_infinities_and_emptiness) {
  const ndarray<float, 2> x{q, {2, 3}, std::vector{1.0F, NAN, 2.0F, -INFINITY, 0.0F, 0.0F}};
  EXPECT_TRUE(agree(read(softmax_of(x)), {NAN, NAN, NAN, 0, 0.5, 0.5}));
  EXPECT_EQ(read(reduce(ndarray<float, 2>{q, {2, 0}}, plus{}, last) + 1), (numbers{1, 1}));
  EXPECT_EQ(read(softmax_of(ndarray<float, 2>{q, {0, 5}})), numbers{});
  KJ_EXPECT_ERROR(invalid, "axis 2", std::ignore = reduce(x, plus{}, along{2}));
}

TEST_P(arrays, a_row_that_overlaps_its_destination_is_read_first) {
  const auto x = drawn<float>({50, 24});
  const numbers expected = softmax(read(x.slice(between{0, 49}, all)), 24);
  q.assign(x.slice(between{1, 50}, all), softmax_of(x.slice(between{0, 49}, all)));
  EXPECT_TRUE(agree(read(x.slice(between{1, 50}, all)), expected, 1e-6));
}

TEST_P(arrays, each_line_is_scanned_by_itself) {
  for (const auto& [rows, columns] :
       {std::pair<i64, i64>{1, 70}, {5, 1}, {3, 40'001}, {1100, 3}, {7, 1100}}) {
    const auto x = drawn<int>({rows, columns});
    const ndarray<int, 2> y{q, x.extents()};
    for (const int axis : {0, 1}) {
      const numbers given = read(x);
      numbers through = given;
      numbers before(given.size(), 5);
      const i64 step = axis == 0 ? columns : 1;
      for (i64 n = 0; n < rows * columns; ++n) {
        if (axis == 0 ? n < columns : n % columns == 0) continue;
        through[n] += through[n - step];
        before[n] += through[n - step];
      }
      q.inclusive_scan(y, x, plus{}, along{axis});
      EXPECT_TRUE(agree(read(y), through)) << rows << " x " << columns << ", axis " << axis;
      q.exclusive_scan(y, x, plus{}, 5, along{axis});
      EXPECT_TRUE(agree(read(y), before)) << rows << " x " << columns << ", axis " << axis;
    }
  }
}

TEST_P(arrays, a_scan_of_lines_keeps_its_order_in_place) {
  const auto x = drawn<int>({9, 700}, 1, 1000);
  const numbers expected = read(x.slice(all, between{0, 1}) + (x * 0));
  q.inclusive_scan(x, x, [](const var<int>& a, const var<int>& /*b*/) { return a; }, last);
  EXPECT_TRUE(agree(read(x), expected));
  KJ_EXPECT_ERROR(invalid, "(9, 700) does not fit a destination of shape (700, 9)",
                  q.inclusive_scan(transposed(x), x, plus{}, last));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
