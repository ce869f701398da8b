// Sorts and top_k, against std::sort of the positions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "tests/arrays/arrays.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct box {
  double sides[3];
};
KJ_STRUCT(box, sides)

/// The positions of the first `kept` of each line.
numbers order_of(const numbers& keys, i64 length, bool descends, i64 kept) {
  numbers all;
  for (auto line = keys.begin(); line != keys.end(); line += length) {
    const auto less = [&](i64 a, i64 b) { return !std::isnan(line[a]) && !(line[a] >= line[b]); };
    std::vector<i64> order = counting<i64>(length);
    std::ranges::sort(
        order, [&](i64 a, i64 b) { return less(a, b) == less(b, a) ? a < b : less(a, b) != descends; });
    all.insert(all.end(), order.begin(), order.begin() + kept);
  }
  return all;
}

numbers picked(const numbers& from, i64 length, numbers order, i64 kept) {
  for (i64 n = 0; n < std::ssize(order); ++n)
    order[n] = from[(n / kept * length) + static_cast<i64>(order[n])];
  return order;
}

/// Any bits, with many that repeat, and for floats the special values.
template <class T>
ndarray<T, 2> awkward(arrays& test, i64 lines, i64 length) {
  std::vector<T> values(lines * length);
  for (T& each : values) {
    // A double holds 53 of them.
    const std::uint64_t bits = test.random() & (sizeof(T) == 8 && !floating<T> ? ~0x7ffULL : ~0ULL);
    std::memcpy(static_cast<void*>(&each), &bits, sizeof each);
    if (test.random() % 4 == 0) each = values[test.random() % (&each - values.data() + 1)];
    if (floating<T> && test.random() % 8 == 0)
      each = T(std::array{0.0F, -0.0F, NAN, -NAN, INFINITY, -INFINITY}[test.random() % 6]);
  }
  return {test.q, {lines, length}, values};
}

template <class T>
void expect_sorted(arrays& test, i64 lines, i64 length) {
  const auto x = awkward<T>(test, lines, length);
  const ndarray<i64, 2> positions{test.q, x.extents()};
  const numbers keys = test.read(x);
  test.q.argsort(positions, x, descending);
  EXPECT_TRUE(agree(test.read(positions), order_of(keys, length, true, length)))
      << lines << " x " << length << " of " << typeid(T).name();
}

TEST_P(arrays, a_sort_is_stable_at_any_length) {
  for (const auto& [lines, length] :
       {std::pair{70, 1}, {70, 5}, {9, 200}, {2, 3000}, {3, 4097}, {1, 70'001}}) {
    const auto x = awkward<float>(*this, lines, length);
    const auto values = drawn<std::int16_t>({lines, length}, 0, 30'000);
    const numbers keys = read(x);
    const numbers order = order_of(keys, length, false, length);
    const numbers moved = picked(read(values), length, order, length);
    const numbers signs = picked(read(signbit(x)), length, order, length);
    q.sort_by_key(x, values, x, values);
    EXPECT_TRUE(agree(read(x), picked(keys, length, order, length))) << length;
    EXPECT_TRUE(agree(read(signbit(x)), signs)) << length;
    EXPECT_TRUE(agree(read(values), moved)) << length;
  }
}

TEST_P(arrays, a_sort_takes_any_kind_of_number) {
  for (const int length : {40, 5000}) {
    expect_sorted<double>(*this, 2, length);
    expect_sorted<std::int8_t>(*this, 2, length);
  }
  expect_sorted<half>(*this, 2, 40);
  expect_sorted<float8_e4m3>(*this, 2, 40);
  expect_sorted<std::uint64_t>(*this, 2, 40);
}

/// Compares bits, so it sees the order of the zeros and of the NaNs.
template <class T>
void expect_keys_sorted(arrays& test, const ndarray<T, 2>& x, bool descends) {
  const i64 length = x.extents()[1];
  std::vector expected = test.q.read(x);
  const auto less = [](T a, T b) { return !std::isnan(a) && !(a >= b); };
  for (auto line = expected.begin(); line != expected.end(); line += length) {
    const std::vector<T> keys(line, line + length);
    std::vector<i64> order = counting<i64>(length);
    std::ranges::sort(order, [&](i64 a, i64 b) {
      const bool is_less = less(keys[a], keys[b]);
      return is_less == less(keys[b], keys[a]) ? a < b : is_less != descends;
    });
    std::ranges::transform(order, line, [&](i64 n) { return keys[n]; });
  }
  descends ? test.q.sort(x, x, descending) : test.q.sort(x, x);
  EXPECT_EQ(std::memcmp(test.q.read(x).data(), expected.data(), expected.size() * sizeof(T)), 0)
      << x.extents()[0] << " x " << length << " of " << typeid(T).name() << (descends ? ", descending" : "");
}

TEST_P(arrays, a_sort_of_keys_keeps_their_bits_and_the_order_of_ties) {
  // A part of a window, several, a run with no partner, and lines that cores share.
  for (const auto& [lines, length] :
       {std::pair{5, 17}, {3, 64}, {3, 1000}, {2, 4097}, {1, 9000}, {3, 16'449}}) {
    for (const bool descends : {false, true}) {
      expect_keys_sorted(*this, awkward<float>(*this, lines, length), descends);
      // A GPU's layouts take long to compile for each of these lengths.
      if (!GetParam()) expect_keys_sorted(*this, awkward<double>(*this, lines, length), descends);
    }
  }
  expect_keys_sorted(*this, awkward<std::uint32_t>(*this, 3, 1000), true);
  expect_keys_sorted(*this, awkward<i64>(*this, 3, 1000), false);
}

TEST_P(arrays, one_odd_pair_of_ties_keeps_its_order) {
  const float other_nan = std::bit_cast<float>(0x7f80'0001);
  for (const auto& [early, late] :
       {std::pair{0.0F, -0.0F}, {NAN, other_nan}, {-NAN, -other_nan}, {-other_nan, -NAN}}) {
    std::vector<float> keys = counting<float>(300);
    keys[0] = early;
    keys[299] = late;
    expect_keys_sorted(*this, ndarray<float, 2>{q, {1, 300}, keys}, false);
  }
}

TEST_P(arrays, a_sort_takes_keys_with_few_values_or_in_order) {
  for (const i64 length : {1000, 20'000}) {
    for (const int most : {0, 1, 40}) {
      const auto x = drawn<float>({3, length}, 0, most);
      for (const bool descends : {false, false, true}) expect_keys_sorted(*this, x, descends);
    }
  }
}

TEST_P(arrays, a_sort_finds_one_key_out_of_order) {
  for (const auto& [length, place] :
       {std::pair{1000, 32}, {1000, 999}, {20'001, 4095}, {20'001, 4096}, {20'001, 20'000}}) {
    std::vector<float> keys = counting<float>(length);
    keys[place] = -1;
    expect_keys_sorted(*this, ndarray<float, 2>{q, {1, length}, keys}, false);
  }
}

TEST_P(arrays, a_sort_reads_an_expression_before_it_overwrites_it) {
  for (const i64 length : {100, 17'000}) {
    const auto x = drawn<int>({length, 2}, -9999, 9999);
    const auto mirrored = -x.slice(all, between{1, -1, -1});
    const numbers keys = read(transposed(mirrored));
    q.sort(x, mirrored, along{0});
    EXPECT_TRUE(
        agree(read(transposed(x)), picked(keys, length, order_of(keys, length, false, length), length)));
  }
}

TEST_P(arrays, a_sort_into_other_arrays_is_stable) {
  for (const auto& [lines, length] : {std::pair{3, 50}, {1, 9001}}) {
    expect_sorted<float>(*this, lines, length);
    const auto x = awkward<float>(*this, lines, length);
    const auto values = drawn<std::int16_t>({lines, length}, 0, 30'000);
    const ndarray<float, 2> sorted{q, x.extents()};
    const ndarray<std::int16_t, 2> moved{q, x.extents()};
    q.sort_by_key(sorted, moved, x, values);
    const numbers order = order_of(read(x), length, false, length);
    EXPECT_TRUE(agree(read(sorted), picked(read(x), length, order, length))) << length;
    EXPECT_TRUE(agree(read(moved), picked(read(values), length, order, length))) << length;
  }
}

TEST_P(arrays, a_long_sort_of_keys_keeps_them_all) {
  const auto x = awkward<int>(*this, 1, 1'100'000).elements();
  std::vector expected = q.read(x);
  std::ranges::sort(expected);
  const buffer<i64> positions{q, x.size()};
  q.argsort(positions, x);
  EXPECT_TRUE(q.read(take(x, positions)) == expected);
  q.sort(x, x);
  EXPECT_TRUE(q.read(x) == expected);
}

TEST_P(arrays, a_sort_takes_any_axis_and_expression) {
  const auto x = drawn<int>({30, 7}, 0, 99);
  const numbers keys = read(transposed(-x));
  q.sort(x, -x, along{0});
  EXPECT_TRUE(agree(read(transposed(x)), picked(keys, 30, order_of(keys, 30, false, 30), 30)));
  const ndarray<int, 2> best{q, {1, 7}};
  q.top_k(best, ndarray<i64, 2>{q, {1, 7}}, x, along{0});
  EXPECT_EQ(read(best), read(x.slice(29, all)));
  const ndarray<i64, 2> moved{q, x.extents()};
  const numbers order = order_of(read(x), 7, false, 7);
  q.sort_by_key(x, moved, x, iota{7});
  EXPECT_EQ(read(moved), order);
  q.sort(ndarray<int, 2>{q, {3, 0}}, ndarray<int, 2>{q, {3, 0}});
  KJ_EXPECT_ERROR(invalid, "(7, 30) does not fit a destination of shape (30, 7)", q.sort(x, transposed(x)));
}

TEST_P(arrays, large_values_follow_their_keys) {
  const buffer keys{q, std::vector{2, 0, 1}};
  const buffer boxes{q, std::vector<box>{{{1, 2, 3}}, {{4, 5, 6}}, {{7, 8, 9}}}};
  q.sort_by_key(keys, boxes, keys, boxes);
  EXPECT_EQ(read(elementwise([](const var<box>& each) { return +each.sides[2]; }, boxes)),
            (numbers{6, 9, 3}));
}

TEST_P(arrays, top_k_is_the_start_of_a_descending_sort) {
  for (const auto& [lines, length, k] :
       {std::array{5, 10, 3}, {3, 20'001, 50}, {1, 300'000, 1}, {2, 5000, 1500}}) {
    const auto x =
        length % 2 != 0 ? drawn<float>({lines, length}, 0, 3000) : awkward<float>(*this, lines, length);
    const ndarray<i64, 2> positions{q, {lines, k}};
    const numbers keys = read(x);
    const numbers order = order_of(keys, length, true, k);
    const auto best = lines == 3 ? x.slice(all, between{0, k}) : ndarray<float, 2>{q, {lines, k}};
    q.top_k(best, positions, x);
    EXPECT_TRUE(agree(read(positions), order)) << length;
    EXPECT_TRUE(agree(read(best), picked(keys, length, order, k))) << length;
  }
  KJ_EXPECT_ERROR(invalid, "(4) does not fit a destination of shape (5)",
                  q.top_k(buffer<i64>{q, 5}, buffer<i64>{q, 5}, iota{4}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
