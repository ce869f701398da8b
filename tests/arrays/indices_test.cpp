// take and scatter.

#include "tests/arrays/arrays.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST_P(arrays, take_replaces_an_axis_by_its_indices) {
  const auto x = drawn<float>({5, 6, 8}, 0, 999);
  const std::vector chosen{4, 0, -1, 2, 2, -5};
  const ndarray<int, 2> indices{q, {2, 3}, chosen};
  const numbers given = read(x);
  for (const int axis : {0, 1, 2}) {
    const i64 extent = x.extent(axis);
    const i64 after = x.stride(axis);
    numbers expected;
    for (i64 before = 0; before < 240; before += extent * after) {
      for (const int n : chosen) {
        for (i64 k = 0; k < after; ++k)
          expected.push_back((2 * given[before + ((n + extent) % extent * after) + k]) + 1);
      }
    }
    EXPECT_TRUE(agree(read(take(x * 2, indices, along{axis}) + 1), expected)) << axis;
  }
  EXPECT_EQ(read(take(iota{9}, take(indices, iota{1}))), (numbers{4, 0, 8}));
  EXPECT_EQ(read(take(x, iota{0})), numbers{});
}

TEST_P(arrays, take_reads_its_source_first) {
  const buffer x{q, counting<int>(5000)};
  q.assign(x, take(x, 4999 - x));
  EXPECT_TRUE(agree(read(x), read(4999 - iota{5000})));
}

TEST_P(arrays, an_index_outside_is_a_fault_and_is_not_followed) {
  const auto x = drawn<float>({5, 20});
  KJ_EXPECT_ERROR(device_fault, "take was given the index -6 for an axis of 5", read(take(x, iota{1} - 6)));
  KJ_EXPECT_ERROR(device_fault, "2^63 or more", read(take(x, cast<std::uint64_t>(iota{1} - 1))));
  for (const int count : {1, 10, 100}) {
    const numbers before = read(x);
    KJ_EXPECT_ERROR(device_fault, "for an axis of 4",
                    q.scatter(x.slice(between{0, 4}, all), iota{count} + 4, 9), q.wait());
    EXPECT_EQ(read(x), before);
  }
  KJ_EXPECT_ERROR(invalid, "(3, 20), to which (5, 20)", q.scatter(x, iota{3}, x));
}

TEST_P(arrays, equal_indices_take_effect_in_their_order) {
  // It is associative, and does not commute: a value is a pair of bytes, which keeps the first and the last.
  const auto ends = [](const var<int>& a, const var<int>& b) { return (a & 0xff00) | (b & 0xff); };
  for (const auto& [count, columns] :
       {std::pair{3, 20}, {50, 1}, {64, 16}, {65, 16}, {6000, 1}, {6000, 17}}) {
    const auto out = drawn<int>({2, 7, columns}, 0, 0xffff);
    const auto indices = drawn<std::int16_t>({count}, -3, 2);
    const auto values = drawn<int>({2, count, columns}, 0, 0xffff);
    const std::vector places = q.read(indices);
    const std::vector given = q.read(values);
    const auto check = [&](const auto& on_host, const auto&... op) {
      std::vector expected = q.read(out);
      for (int n = 0; n < std::ssize(given); ++n) {
        int& target =
            expected[(((n / columns / count * 7) + ((places[n / columns % count] + 7) % 7)) * columns) +
                     (n % columns)];
        target = on_host(target, given[n]);
      }
      q.scatter(out, indices, values, op..., along{1});
      EXPECT_EQ(q.read(out), expected) << count << " x " << columns;
    };
    check(std::plus{}, plus{});
    check([](int a, int b) { return (a & 0xff00) | (b & 0xff); }, ends);
    check([](int /*a*/, int b) { return b; });
  }
}

TEST_P(arrays, scatter_adds_narrow_floats_as_floats) {
  const auto sums = drawn<bfloat16>({2}, 0, 0);
  q.scatter(sums, iota{1000} * 0, 1.0F, plus{});
  q.scatter(sums, iota{3} * 0 + 1, where(iota{3} == 0, 256, 1), plus{});
  EXPECT_EQ(read(sums), (numbers{1000, 258}));
}

TEST_P(arrays, a_long_scatter_of_single_elements_keeps_their_order) {
  constexpr int extent = 256;
  const auto places = drawn<int>({20'000}, -extent, extent - 1);
  const auto sources = drawn<int>({20'000}, 0, 999);
  numbers last(extent);
  numbers sums(extent);
  const numbers given = read(sources);
  auto next = given.begin();
  for (const auto place : read(places)) {
    const auto n = static_cast<std::size_t>(place + extent) % extent;
    sums[n] += last[n] = *next++;
  }
  const auto table = drawn<int>({extent}, 0, 0);
  q.scatter(table, places, sources, plus{});
  EXPECT_EQ(read(table), sums);
  q.scatter(table, places, sources);
  EXPECT_EQ(read(table), last);
}

TEST_P(arrays, scatter_reads_its_sources_first) {
  const buffer x{q, counting<int>(300)};
  q.scatter(x, 299 - x, x);
  EXPECT_TRUE(agree(read(x), read(299 - iota{300})));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
