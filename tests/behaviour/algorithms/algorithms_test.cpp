// Reductions, scans, copy_if and histograms, against the standard library's.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "jit/engine/engine.hpp"
#include "support/settings.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// x -> scale * x + shift. Composing these is associative, and does not commute.
struct affine {
  std::uint32_t scale;
  std::uint32_t shift;
  bool operator==(const affine&) const = default;
};
KJ_STRUCT(affine, scale, shift)

struct wide_row {
  int cells[300];
};
KJ_STRUCT(wide_row, cells)

constexpr auto then = []<class Map>(const Map& f, const Map& g) {
  return Map{f.scale * g.scale, f.shift * g.scale + g.shift};
};

/// Past the ends of a run, a warp's tile, a group's tile, and on the largest a batch of groups.
constexpr std::array lengths{2, 33, 1025, 8192, 8193, 16'384, 16'385, 600'011};

class device_algorithms : public testing::Test {
 protected:
  std::vector<int> random_ints(std::size_t count, int low, int high) {
    std::vector<int> values(count);
    for (int& each : values) each = low + static_cast<int>(random() % (high - low));
    return values;
  }

  std::vector<affine> random_maps(std::size_t count) {
    std::vector<affine> maps(count);
    for (affine& each : maps)
      each = {static_cast<std::uint32_t>(random()) | 1U, static_cast<std::uint32_t>(random())};
    return maps;
  }

  /// The values, `offset` elements past an aligned address.
  template <class T>
  view<T> upload(const std::vector<T>& values, std::size_t offset = 0) {
    view<T> memory = buffer<T>{q, values.size() + offset}.subspan(offset);
    q.copy(values, memory);
    return memory;
  }

  queue q = shared_queue();
  std::mt19937 random{8};
};

TEST_F(device_algorithms, reduce_sums_any_length_at_any_offset) {
  for (const int length : lengths) {
    const std::vector<int> values = random_ints(length, -1000, 1000);
    for (const int offset : {0, 1})
      EXPECT_EQ(q.reduce(upload(values, offset), plus{}).get(), std::reduce(values.begin(), values.end()))
          << length;
  }
}

TEST_F(device_algorithms, reduce_computes_in_a_type_that_holds_the_result) {
  const auto bytes = upload(std::vector<std::uint8_t>(70'000, 200));
  EXPECT_EQ(q.reduce(bytes, plus{}).get(), 14'000'000);
  static_assert(std::is_same_v<decltype(q.reduce(bytes, maximum{}).get()), std::uint8_t>);
  EXPECT_FALSE(q.reduce(iota{5000} < 4999, logical_and{}).get());
  EXPECT_EQ(float{q.reduce(upload(std::vector(40'000, half{1})), plus{}).get()}, 40'000);
  const buffer<std::int64_t> wide{q, 1};
  q.reduce_into(wide, upload(std::vector(3, INT32_MAX)), plus{});
  EXPECT_EQ(q.read(wide)[0], 3 * std::int64_t{INT32_MAX});
}

TEST_F(device_algorithms, a_result_feeds_the_next_expression_in_a_batch_and_in_a_graph) {
  const view<int> x = upload(std::vector(100'000, 1));
  const auto step = [&] { q.assign(x, x + q.reduce(x, plus{}) / 100'000); };
  step();
  for (int round = 0; round < 3; ++round) q.batch(step);
  const graph steps = q.record(step);
  // In the checked mode a fill goes first, as a failed run may have left its counters set.
  EXPECT_EQ(steps.size(), jit::read_settings().compile.checks == 0 ? 2U : 3U);
  for (int round = 0; round < 3; ++round) q.launch(steps);
  EXPECT_EQ(q.read(x), std::vector(100'000, 128));
}

TEST_F(device_algorithms, an_operator_need_not_commute_or_have_an_identity) {
  for (const int length : {3, 1000, 300'001}) {
    const std::vector<affine> maps = random_maps(length);
    std::vector<affine> expected(length);
    std::partial_sum(maps.begin(), maps.end(), expected.begin(), then);
    const view<affine> x = upload(maps);
    EXPECT_EQ(q.reduce(x, then).get(), expected.back());
    q.inclusive_scan(x, x, then);
    EXPECT_EQ(q.read(x), expected);
  }
}

TEST_F(device_algorithms, reduce_runs_along_any_axis) {
  using triple = std::array<std::int64_t, 3>;
  for (const triple extents : {triple{5, 3, 700}, triple{9000, 2, 19}, triple{2, 1, 70'000}}) {
    const std::vector<int> values = random_ints(extents[0] * extents[1] * extents[2], -9, 9);
    const strided_view<int, 3> x{upload(values), extents};
    for (const int axis : {0, 1, 2}) {
      triple kept = extents;
      kept[axis] = 1;
      std::vector<int> expected(kept[0] * kept[1] * kept[2]);
      for (std::int64_t i = 0; i < std::ssize(values); ++i) {
        const triple at{i / extents[2] / extents[1], i / extents[2] % extents[1], i % extents[2]};
        expected[(at[0] % kept[0] * kept[1] + at[1] % kept[1]) * kept[2] + at[2] % kept[2]] += values[i];
      }
      const auto sums = q.reduce(x, plus{}, along{axis - 3});
      EXPECT_EQ(sums.extents(), kept);
      EXPECT_EQ(q.read(sums.elements()), expected) << extents[0] << " along " << axis;
    }
  }
}

TEST_F(device_algorithms, columns_keep_their_order_whatever_the_shape) {
  for (const auto& [rows, columns] :
       {std::pair{3, 32}, {2100, 33}, {300, 257}, {260, 1061}, {40'003, 2}, {9001, 7}, {5, 16}}) {
    const std::vector<affine> maps = random_maps(rows * columns);
    std::vector<affine> expected(maps.begin(), maps.begin() + columns);
    for (int n = columns; n < rows * columns; ++n)
      expected[n % columns] = then(expected[n % columns], maps[n]);
    const auto composed = q.reduce(strided_view{upload(maps), {rows, columns}}, then, along{0});
    EXPECT_EQ(q.read(composed.elements()), expected) << rows << " x " << columns;
  }
}

TEST_F(device_algorithms, a_reduced_axis_broadcasts_back) {
  const strided_view x{upload(std::vector{1, 5, 2, 9, 7, 8}), {2, 3}};
  q.assign(x, x - q.reduce(x, maximum{}, along{1}));
  EXPECT_EQ(q.read(x.elements()), (std::vector{-4, 0, -3, 0, -2, -1}));
}

TEST_F(device_algorithms, argmin_and_argmax_find_the_first) {
  std::vector<float> values(200'000, 1);
  values[0] = 0;
  values[150'000] = values[150'001] = values[199'999] = -2;
  const view<float> x = upload(values);
  EXPECT_EQ(q.argmin(x).get(), 150'000);
  EXPECT_EQ(q.argmax(x).get(), 1);
  EXPECT_EQ(q.argmin(upload(std::vector{NAN, NAN})).get(), 0);
  EXPECT_EQ(q.argmin(upload(std::vector{INFINITY, INFINITY})).get(), 0);

  const strided_view table{upload(std::vector{3, 9, 9, 4, 1, 0}), {2, 3}};
  EXPECT_EQ(q.read(q.argmax(table, along{1}).elements()), (std::vector<std::int64_t>{1, 0}));
  EXPECT_EQ(q.argmax(transposed(table)).get(), 2);
}

TEST_F(device_algorithms, argmax_finds_the_first_of_many_ties_along_either_axis) {
  for (const auto& [rows, columns] : {std::pair{30'011, 3}, {7, 1003}, {301, 77}}) {
    const std::vector<int> values = random_ints(rows * columns, -300, 300);
    std::vector<std::int64_t> of_rows(rows);
    std::vector<std::int64_t> of_columns(columns);
    for (int n = 0; n < rows * columns; ++n) {
      const int row = n / columns;
      const int column = n % columns;
      if (values[n] > values[(row * columns) + of_rows[row]]) of_rows[row] = column;
      if (values[n] > values[(of_columns[column] * columns) + column]) of_columns[column] = row;
    }
    const strided_view table{upload(values), {rows, columns}};
    EXPECT_EQ(q.read(q.argmax(table, along{1}).elements()), of_rows) << rows << " x " << columns;
    EXPECT_EQ(q.read(q.argmax(table, along{0}).elements()), of_columns) << rows << " x " << columns;
  }
}

TEST_F(device_algorithms, float_sums_have_the_same_bits_on_every_run_and_at_every_offset) {
  std::vector<float> values(on_cuda() ? 20'000'000 : 700'000);
  for (float& each : values)
    each = std::ldexp(static_cast<float>(random() % 2001) - 1000, -static_cast<int>(random() % 20));
  const std::array<view<float>, 2> inputs{upload(values), upload(values, 1)};
  const buffer<float> first{q, values.size()};
  const view<float> later = buffer<float>{q, values.size() + 1}.subspan(1);
  q.inclusive_scan(first, inputs[0], plus{});
  const float total = q.reduce(inputs[0], plus{}).get();
  EXPECT_NEAR(total, std::accumulate(values.begin(), values.end(), 0.0), 2.0);
  for (int run = 0; run < 8; ++run) {
    q.inclusive_scan(later, inputs[run % 2], plus{});
    EXPECT_EQ(q.reduce(first != later, plus{}).get(), 0);
    EXPECT_EQ(q.reduce(inputs[run % 2], plus{}).get(), total);
  }
}

TEST_F(device_algorithms, scans_take_any_length_at_any_offset) {
  for (const int length : lengths) {
    const std::vector<int> values = random_ints(length, -1000, 1000);
    std::vector<int> expected(length + 4, -1);
    const view<int> out = upload(expected);
    std::inclusive_scan(values.begin(), values.end(), expected.begin());
    q.inclusive_scan(out.subspan(0, length), upload(values), plus{});
    ASSERT_EQ(q.read(out), expected) << length;
    std::exclusive_scan(values.begin(), values.end(), expected.begin() + 1, 7);
    q.exclusive_scan(out.subspan(1, length), upload(values, 3), plus{}, 7);
    ASSERT_EQ(q.read(out), expected) << length;
  }
}

TEST_F(device_algorithms, a_scan_reads_an_expression_in_row_major_order_before_it_writes) {
  const view<int> x = upload(std::vector{1, 2, 3, 4, 5, 6});
  q.exclusive_scan(x, 10 * transposed(strided_view{x, {2, 3}}), plus{});
  EXPECT_EQ(q.read(x), (std::vector{0, 10, 50, 70, 120, 150}));
}

TEST_F(device_algorithms, a_scan_can_be_replayed_and_shared_between_threads) {
  const view<int> x = upload(std::vector(50'000, 1));
  const std::array<buffer<int>, 2> out{buffer<int>{q, x.size()}, buffer<int>{q, x.size()}};
  const graph scan = q.record([&] { q.inclusive_scan(out[0], x, plus{}); });
  for (const int each : {1, 2}) {
    q.fill(x, each);
    q.launch(scan);
    EXPECT_EQ(q.read(out[0]).back(), 50'000 * each);
  }
  const auto repeat = [&](const buffer<int>& own) {
    for (int round = 0; round < 20; ++round) q.inclusive_scan(own, x, plus{});
    EXPECT_EQ(q.read(own).back(), 100'000);
  };
  const std::jthread other{repeat, out[1]};
  repeat(out[0]);
}

TEST_F(device_algorithms, copy_if_keeps_the_order_and_writes_nothing_else) {
  for (const int length : lengths) {
    const std::vector<int> values = random_ints(length, -1000, 1000);
    std::vector<int> expected(length, -1);
    const view<int> out = upload(expected, 1);
    const auto positive = [](auto x) { return x > 0; };
    const auto kept = std::ranges::copy_if(values, expected.begin(), positive).out - expected.begin();
    EXPECT_EQ(q.copy_if(out, upload(values), positive).get(), kept);
    ASSERT_EQ(q.read(out), expected) << length;
  }
}

TEST_F(device_algorithms, copy_if_takes_every_pattern_of_neighbours) {
  std::vector<std::int64_t> expected;
  for (int i = 0; i < 8 * 256; ++i) {
    if ((i / 8 >> i % 8 & 1) != 0) expected.push_back(i);
  }
  const iota i{8 * 256};
  const buffer<std::int64_t> kept{q, expected.size()};
  EXPECT_EQ(q.copy_if(kept, i, (i / 8 >> i % 8 & 1) != 0).get(), std::ssize(expected));
  EXPECT_EQ(q.read(kept), expected);
}

TEST_F(device_algorithms, copy_if_counts_what_it_has_no_room_for) {
  const view<int> x = upload(std::vector{5, 0, 7, 8, 0, 9});
  EXPECT_EQ(q.copy_if(x.subspan(1, 3), iota{6}, x != 0).get(), 4);
  EXPECT_EQ(q.read(x), (std::vector{5, 0, 2, 3, 0, 9}));
}

TEST_F(device_algorithms, copy_if_takes_large_elements) {
  std::vector<wide_row> rows(40);
  rows[33].cells[299] = 5;
  const view<wide_row> x = upload(rows);
  const buffer<wide_row> kept{q, 1};
  EXPECT_EQ(q.copy_if(kept, x, iota{40} == 33).get(), 1);
  EXPECT_EQ(q.read(kept).front().cells[299], 5);
}

TEST_F(device_algorithms, histograms_count_few_or_many_keys_in_few_or_many_bins) {
  for (const auto& [bins, length] : {std::pair{7, 100},
                                     {256, 300'001},
                                     {256, 300'002},
                                     {131'072, 1000},
                                     {5000, 100'000},
                                     {300'001, 4'900'000}}) {
    const std::vector<int> keys = random_ints(length, -3, bins + 3);
    std::vector<std::uint32_t> expected(bins);
    for (const int key : keys) {
      if (key >= 0 && key < bins) ++expected[key];
    }
    const view<std::uint32_t> counts = upload(std::vector(bins, 99U));
    q.histogram(counts, upload(keys, length % 2));
    ASSERT_EQ(q.read(counts), expected) << bins << " bins, " << length << " keys";
  }
}

TEST_F(device_algorithms, histograms_fill_wide_counts) {
  for (const auto& [bins, each] : {std::pair{1000, 2}, {1000, 300}, {1, 300'000}, {7, 40'000}}) {
    const buffer<std::int64_t> counts{q, bins};
    q.histogram(counts, iota{bins * each} % bins);
    EXPECT_EQ(q.read(counts), std::vector<std::int64_t>(bins, each));
  }
}

TEST_F(device_algorithms, histograms_divide_a_range_evenly) {
  const buffer<std::int64_t> counts{q, 3};
  const float below_three = std::nextafter(3.0F, 0.0F);
  q.histogram(counts, upload(std::vector{-0.1F, 0.0F, 0.9F, 1.0F, NAN, below_three, 3.0F, INFINITY}), 0, 3);
  EXPECT_EQ(q.read(counts), (std::vector<std::int64_t>{2, 1, 1}));
  q.histogram(counts, iota{1000}, 0, 147);
  EXPECT_EQ(q.read(counts), (std::vector<std::int64_t>{49, 49, 49}));
  KJ_EXPECT_ERROR(invalid, "not 2 to 2", q.histogram(counts, iota{1000}, 2, 2));
}

TEST_F(device_algorithms, histograms_put_a_float_on_an_edge_in_the_upper_bin) {
  const buffer<int> counts{q, 10};
  q.histogram(counts, cast<float>(iota{410}), 0, 410);
  EXPECT_EQ(q.read(counts), std::vector(10, 41));
  q.histogram(counts, cast<double>(iota{490}), 0, 490);
  EXPECT_EQ(q.read(counts), std::vector(10, 49));
  for (const float unit : {0x1p124F, 0x1p-124F}) {
    q.histogram(counts, cast<float>(iota{10}) * unit, 0, 10 * unit);
    EXPECT_EQ(q.read(counts), std::vector(10, 1)) << unit;
  }
}

TEST_F(device_algorithms, extremes_keep_their_order_in_a_wider_unsigned_destination) {
  const buffer<std::uint64_t> top{q, 1};
  q.reduce_into(top, upload(std::vector{-1, 5, 3}), maximum{});
  EXPECT_EQ(q.read(top).front(), 5U);
}

TEST_F(device_algorithms, refuse_functions_that_could_end_an_item) {
  const view<int> x = upload(std::vector{1, 0, 3});
  const auto returning = [](var<int> v) {
    $if (v == 0) $exit;
    return v;
  };
  const auto asserting = [](var<int> v) {
    $assert(v > 0);
    return v;
  };
  const std::string line = "algorithms_test.cpp:" + std::to_string(__LINE__ - 3);
  KJ_EXPECT_ERROR(invalid, "use $return_value", q.assign(x, elementwise(returning, x)));
  KJ_EXPECT_ERROR(invalid, line, q.inclusive_scan(x, elementwise(asserting, x), plus{}));
  KJ_EXPECT_ERROR(invalid, "only assign can assert", q.histogram(x, elementwise(asserting, x)));

  const function early{[](var<int> v) {
    $if (v == 0) $return_value(7);
    return v;
  }};
  EXPECT_EQ(q.reduce(elementwise(early, x), plus{}).get(), 11);
  q.assign(x, elementwise(asserting, x));
  KJ_EXPECT_ERROR(device_fault, "assertion failed", q.wait());
}

TEST_F(device_algorithms, take_nothing_and_refuse_what_does_not_fit) {
  const view<int> none;
  const view<int> three = upload(std::vector{1, 2, 3});
  EXPECT_EQ(q.reduce(none, plus{}).get(), 0);
  EXPECT_EQ(q.copy_if(three, iota{0}, none != 0).get(), 0);
  q.inclusive_scan(none, none, plus{});
  KJ_EXPECT_ERROR(invalid, "(0) has nothing to reduce", std::ignore = q.reduce(view<affine>{}, then));
  KJ_EXPECT_ERROR(invalid, "(0) has nothing to reduce", std::ignore = q.argmin(view<float>{}));
  KJ_EXPECT_ERROR(invalid, "rank 1 has no axis 1", std::ignore = q.reduce(three, plus{}, along{1}));
  KJ_EXPECT_ERROR(invalid, "gives 1 elements, but the destination has the shape (3)",
                  q.reduce_into(three, none, plus{}));
  KJ_EXPECT_ERROR(invalid, "shape (0) does not fit a destination of shape (3)",
                  q.inclusive_scan(three, none, plus{}));
  KJ_EXPECT_ERROR(invalid, "cannot have the shape (-1)", std::ignore = q.copy_if(three, iota{-1}, none != 0));
  const view<std::uint32_t> counts = upload(std::vector{1U, 2U});
  q.histogram(counts, none);
  EXPECT_EQ(q.read(counts), std::vector(2, 0U));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
