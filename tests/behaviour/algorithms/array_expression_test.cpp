// Array expressions and assign; and autotuning.
#include <kerjit/kerjit.hpp>

#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct weighted {
  float x;
  std::int16_t weight;
  bool operator==(const weighted&) const = default;
};
KJ_STRUCT(weighted, x, weight)

class array_expressions : public testing::Test {
 protected:
  queue q = shared_queue();
};

TEST_F(array_expressions, are_one_kernel_whatever_their_numbers) {
  const buffer<float> x{q, counting<float>(20'001)};
  const buffer<float> z{q, counting<float>(x.size(), 0.5F)};
  const buffer<float> y{q, x.size()};
  const auto assign = [&](float a) { q.assign(y, a * x + sin(z)); };
  EXPECT_EQ(q.record([&] { assign(1); }).size(), 1U);
  const jit_statistics before = jit_stats();
  for (const float a : {2.0F, -3.0F}) {
    assign(a);
    const std::vector<float> got = q.read(y);
    for (std::size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], a * i + std::sin(i + 0.5), 1e-2) << i;
  }
  EXPECT_EQ(jit_stats().compiled, before.compiled);
  EXPECT_EQ(jit_stats().disk_hits, before.disk_hits);
}

TEST_F(array_expressions, mean_what_the_same_cpp_means) {
  const buffer<int> n{q, {-7, 0, 3, 200}};
  const buffer<double> d{q, 4};
  const buffer<std::uint8_t> bytes{q, 4};
  q.assign(d, where(n > 0 && !(n == 3), n / 3, -n) + cast<double>(n) / 2);
  EXPECT_EQ(q.read(d), (std::vector{3.5, 0.0, -1.5, 166.0}));
  q.assign(bytes, clamp(n, -1, 100) ^ iota{4});
  EXPECT_EQ(q.read(bytes), (std::vector<std::uint8_t>{255, 1, 1, 103}));
  q.assign(n, where(false, n, 2.9));
  EXPECT_EQ(q.read(n), std::vector(4, 2));
}

TEST_F(array_expressions, apply_to_each_lane_of_a_vec) {
  using pair = vec<float, 2>;
  const buffer<pair> v{q, {pair{1, 2}, pair{3, 4}}};
  q.assign(v, 2 * v + v);
  EXPECT_EQ(q.read(v), (std::vector{pair{3, 6}, pair{9, 12}}));
}

TEST_F(array_expressions, own_their_operands) {
  const auto twice = [&] { return buffer<int>{q, {1, 2, 3}} * 2; }();
  const buffer<int> other{q, {9, 9, 9}};
  q.assign(other, twice);
  EXPECT_EQ(q.read(other), (std::vector{2, 4, 6}));
}

TEST_F(array_expressions, tell_an_array_named_twice_from_two_arrays) {
  const buffer<int> a{q, {1, 2}};
  const buffer<int> b{q, {10, 20}};
  const buffer<int> out{q, 2};
  q.assign(out, a * a);
  EXPECT_EQ(q.read(out), (std::vector{1, 4}));
  q.assign(out, a * b);
  EXPECT_EQ(q.read(out), (std::vector{10, 40}));
  q.assign(a, a * b);
  EXPECT_EQ(q.read(a), (std::vector{10, 40}));
}

TEST_F(array_expressions, call_user_functions_with_what_they_capture_now) {
  const buffer<weighted> points{q, {weighted{1.5F, 2}, weighted{-1, 3}}};
  int extra = 0;
  const auto moved = [&](var<weighted> p, const var<weighted>& by) {
    $if (p.x > 0) p.x += by.x;
    p.weight += extra;
    return p;
  };
  for (extra = 1; extra <= 2; ++extra) q.assign(points, elementwise(moved, points, weighted{10, 0}));
  EXPECT_EQ(q.read(points), (std::vector{weighted{21.5F, 5}, weighted{-1, 6}}));
}

TEST_F(array_expressions, call_user_functions_with_the_globals_that_they_read_now) {
  static int scale = 0;
  const buffer<int> x{q, {1, 2}};
  const buffer<int> y{q, 2};
  for (scale = 2; scale <= 3; ++scale) {
    q.assign(y, elementwise([](var<int> v) { return v * scale; }, x));
    EXPECT_EQ(q.read(y), (std::vector{scale, 2 * scale}));
    EXPECT_EQ(q.reduce(x, [](var<int> a, var<int> b) { return a + b + scale; }).get(), 3 + scale);
  }
}

TEST_F(array_expressions, give_several_results_from_the_old_values) {
  const buffer<int> a{q, {7, 9}};
  const buffer<int> b{q, {2, 4}};
  const buffer<float> f{q, 2};
  q.assign(std::tie(a, b), std::tuple{b, a + b});
  EXPECT_EQ(q.read(a), (std::vector{2, 4}));
  EXPECT_EQ(q.read(b), (std::vector{9, 13}));
  q.assign(std::tie(f, a), elementwise([](auto x, auto y) { return std::pair{x / y, x % y}; }, b, a));
  EXPECT_EQ(q.read(f), (std::vector{4.0F, 3.0F}));
  EXPECT_EQ(q.read(a), (std::vector{1, 1}));
}

TEST_F(array_expressions, broadcast_as_numpy_does) {
  const buffer<int> out{q, 24};
  const buffer<int> numbers{q, counting(4, 1)};
  q.assign(strided_view{out, {2, 3, 4}},
           100 * strided_view{numbers, {2, 1, 1}} + 10 * strided_view{numbers, {3, 1}} + numbers);
  const std::vector<int> got = q.read(out);
  for (int i = 0; i < 24; ++i) EXPECT_EQ(got[i], 100 * (i / 12 + 1) + 10 * (i / 4 % 3 + 1) + i % 4 + 1);
}

TEST_F(array_expressions, refuse_shapes_that_do_not_fit) {
  const buffer<int> b{q, 12};
  const strided_view wide{b, {3, 4}};
  KJ_EXPECT_ERROR(invalid, "shapes (3, 4) and (3)", q.assign(wide, wide + b.subspan(0, 3)));
  KJ_EXPECT_ERROR(invalid, "shape (4, 3) does not broadcast to a destination of shape (3, 4)",
                  q.assign(wide, transposed(wide)));
  KJ_EXPECT_ERROR(invalid, "destinations of shapes (12) and (2)",
                  q.assign(std::tuple{b, b.subspan(0, 2)}, std::tuple{1, 2}));
  KJ_EXPECT_ERROR(invalid, "destination 2 overlaps",
                  q.assign(std::tuple{b.subspan(0, 2), b.subspan(1, 2)}, std::tuple{1, 2}));
  KJ_EXPECT_ERROR(invalid, "in one place", q.assign(strided_view{b, {3, 4}, {2, 1}}, wide));
  KJ_EXPECT_ERROR(invalid, "rank 2 has no axis 2", transposed(wide, 0, 2));
  EXPECT_EQ(q.record([&] { q.assign(b.subspan(0, 0), b.subspan(0, 1)); }).size(), 0U);
}

TEST_F(array_expressions, copy_a_source_only_if_it_could_be_overwritten) {
  const buffer<int> b{q, 32};
  const auto commands = [&](const auto& to, const auto& from) {
    return q.record([&] { q.assign(to, from); }).size();
  };
  const strided_view left{b, {4, 4}, {8, 1}};
  EXPECT_EQ(commands(left, strided_view{b.subspan(4), {4, 4}, {8, 1}}), 1U);
  EXPECT_EQ(commands(left, left), 1U);
  EXPECT_EQ(commands(left, strided_view{b.subspan(3), {4, 4}, {8, 1}}), 2U);
}

TEST_F(array_expressions, transpose_with_other_operands_beside) {
  for (const auto& [rows, columns] : {std::pair{37, 70}, {130, 193}, {5, 41}, {290, 7}}) {
    const int count = 2 * rows * columns;
    const buffer<int> from{q, counting(count)};
    const buffer<int> to{q, count};
    q.assign(strided_view{to, {2, rows, columns}},
             1000 * transposed(strided_view{from, {2, columns, rows}}) + from.subspan(0, columns));
    const std::vector<int> got = q.read(to);
    for (int i = 0; i < count; ++i) {
      const int column = i % columns;
      ASSERT_EQ(got[i],
                1000 * ((i / columns / rows * columns + column) * rows + i / columns % rows) + column);
    }
  }
}

TEST_F(array_expressions, transpose_narrow_and_wide_arrays) {
  for (const auto& [rows, columns] : {std::pair{3, 100},
                                      {4, 300},
                                      {7, 65},
                                      {9, 33},
                                      {100, 5},
                                      {300, 2},
                                      {19, 3},
                                      {31, 13},
                                      {16, 16},
                                      {71, 300}}) {
    std::vector<int> numbers(rows * columns);
    std::vector<int> expected(numbers.size());
    for (int n = 0; n < rows * columns; ++n) numbers[n] = expected[n % rows * columns + n / rows] = n;
    const buffer<int> out{q, numbers.size()};
    q.assign(strided_view{out, {rows, columns}},
             transposed(strided_view{buffer{q, numbers}, {columns, rows}}));
    EXPECT_EQ(q.read(out), expected) << rows << " x " << columns;
  }
}

TEST_F(array_expressions, transpose_an_array_that_is_larger_than_the_caches) {
  constexpr std::int64_t rows = 2059;
  constexpr std::int64_t columns = 2083;
  const auto numbers = reshaped(iota{rows * columns}, {columns, rows});
  const ndarray<std::int64_t, 2> from{q, {columns, rows}};
  const ndarray<std::int64_t, 2> to{q, {rows, columns}};
  q.assign(from, numbers);
  q.assign(to, transposed(from));
  EXPECT_EQ(q.reduce(abs(to - transposed(numbers)), maximum{}).get(), 0);
}

TEST_F(array_expressions, add_a_transpose_in_place) {
  for (const auto& [rows, columns] : {std::pair{17, 20}, {45, 6}, {6, 45}}) {
    const buffer<int> from{q, counting(rows * columns)};
    const buffer<int> to{q, counting(rows * columns)};
    const strided_view sum{to, {rows, columns}};
    q.assign(sum, sum + transposed(strided_view{from, {columns, rows}}));
    const std::vector<int> got = q.read(to);
    for (int i = 0; i < rows * columns; ++i) ASSERT_EQ(got[i], i + (i % columns * rows) + (i / columns));
  }
}

TEST_F(array_expressions, read_any_layout_as_if_before_writing_any_other) {
  using triple = std::array<std::int64_t, 3>;
  std::mt19937 random{8};
  const std::vector<int> before = counting(60'000);
  for (int round = 0; round < 12; ++round) {
    const triple extents{1 + round % 3, 17 + round % 2, round % 4 == 0 ? 3 : 33};
    const auto random_strides = [&] {
      std::array order{0, 1, 2};
      std::shuffle(order.begin(), order.end(), random);
      triple strides{};
      std::int64_t next = random() % 4 == 0 ? 2 : 1;
      for (const int d : order) next = (strides[d] = next) * extents[d] + static_cast<int>(random() % 2);
      return strides;
    };
    const triple to = random_strides();
    const triple from = round % 3 == 0 ? to : random_strides();
    const std::size_t start = round % 4 == 1 ? 30'000 : random() % 5;
    const buffer<int> memory{q, before};
    q.assign(strided_view<int, 3>{memory.subspan(2), extents, to},
             strided_view<int, 3>{memory.subspan(start), extents, from});

    std::vector<int> expected = before;
    for (std::int64_t i = 0; i < extents[0] * extents[1] * extents[2]; ++i) {
      const triple at{i / extents[2] / extents[1], i / extents[2] % extents[1], i % extents[2]};
      expected[std::inner_product(at.begin(), at.end(), to.begin(), 2L)] =
          before[std::inner_product(at.begin(), at.end(), from.begin(), 0L) + start];
    }
    ASSERT_EQ(q.read(memory), expected) << "round " << round;
  }
}

class autotuning : public testing::Test {
 protected:
  /// Adds 1 to each value, in more time the more it dawdles.
  static auto make_kernel(std::string_view name) {
    return kernel{name, [](nd_item<1> it, span<std::uint32_t> values, constant<int> dawdle) {
                    auto& own = values[it.get_global_id(0)];
                    var<std::uint32_t> hash = own;
                    for (const auto n : loop(0, dawdle)) hash = hash * hash + n;
                    own += where(hash == 0x1234'5678U, 2, 1);
                  }};
  }

  const candidate& launch(const tuner& choices, const auto& k, int count = 1024) {
    return q.launch_tuned(choices, range{count}, [&](const candidate& c) {
      q.launch(k, nd_range{count, c["group"]}, values, c["dawdle"]);
    });
  }

  queue q = shared_queue();
  buffer<std::uint32_t> values{q, std::vector(4096, 5U)};
};

TEST_F(autotuning, times_once_for_each_size_class_and_changes_no_data) {
  const auto k = make_kernel("tuned");
  const std::vector<tunable> choices{{"group", {48, 64}}, {"dawdle", {0}}};
  const tuner first{k, choices};
  EXPECT_EQ(launch(first, k).text(), "group=64 dawdle=0") << "48 does not divide the range";
  EXPECT_EQ(first.timed(), 1U);
  launch(first, k, 1024 + 64);
  EXPECT_EQ(first.timed(), 1U);
  q.batch([&] {
    launch(first, k);
    launch(first, k, 3072);
  });
  EXPECT_EQ(first.timed(), 3U);
  const std::vector<std::uint32_t> got = q.read(values);
  EXPECT_EQ((std::array{got[0], got[1024], got[3071], got[3072]}), (std::array{9U, 7U, 6U, 5U}));

  const tuner again{k, choices};
  EXPECT_EQ(launch(again, k)["group"], 64);
  EXPECT_EQ(again.timed(), 0U) << "the winner is on disk";
  const tuner wider{k, {{"group", {48, 64, 128}}, {"dawdle", {0}}}};
  launch(wider, k);
  EXPECT_EQ(wider.timed(), 2U);
}

TEST_F(autotuning, passes_over_a_candidate_that_is_thousands_of_times_slower) {
  const auto k = make_kernel("dawdling");
  EXPECT_EQ(launch(tuner{k, {{"group", {64}}, {"dawdle", {400'000, 0}}}}, k)["dawdle"], 0);
}

TEST_F(autotuning, takes_the_first_that_fits_while_recording) {
  const auto k = make_kernel("recorded");
  const tuner choices{k, {{"group", {48, 64, 128}}, {"dawdle", {0}}}};
  q.launch(q.record([&] { EXPECT_EQ(launch(choices, k)["group"], 64); }));
  EXPECT_EQ(choices.timed(), 0U);
  EXPECT_EQ(q.read(values)[0], 6U);
}

TEST_F(autotuning, says_what_is_wrong) {
  const auto k = make_kernel("refused");
  KJ_EXPECT_ERROR(invalid, "\"a\" appears twice", tuner(k, {{"a", {1}}, {"a", {2}}}));
  KJ_EXPECT_ERROR(invalid, "\"a\" has no values", tuner(k, {{"a", {}}}));
  KJ_EXPECT_ERROR(invalid, "10000 candidates", tuner(k, {{"a", counting(100)}, {"b", counting(100)}}));
  KJ_EXPECT_ERROR(invalid, "has no tunable \"dawdle\"", launch(tuner{k, {{"group", {64}}}}, k));
  KJ_EXPECT_ERROR(nd_range, "does not divide", launch(tuner{k, {{"group", {48, 7}}, {"dawdle", {0}}}}, k));

  const kernel raw{"raw", [](item<1> i, ptr<std::uint32_t> p) { p[i] = 0; }};
  KJ_EXPECT_ERROR(kernel_argument, "could not be restored",
                  q.launch_tuned(tuner{raw, {}}, range{4},
                                 [&](const candidate&) { q.launch(raw, range{4}, values.data()); }));
  EXPECT_EQ(q.read(values)[0], 5U);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
