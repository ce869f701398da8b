// Reductions, scans, selections and group algorithms over mixed types, against plain arithmetic in long
// double.
//
// Each case's exact results fit its destination and outgrow some other type in it, so the reference needs no
// rule for the type that an algorithm computes in.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <random>
#include <span>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using numbers = std::vector<long double>;
using reference = long double (*)(long double, long double);

long double sum(long double a, long double b) { return a + b; }
long double product(long double a, long double b) { return a * b; }
long double greater(long double a, long double b) { return std::max(a, b); }
long double lesser(long double a, long double b) { return std::min(a, b); }
long double either_bits(long double a, long double b) {
  return static_cast<std::uint64_t>(a) | static_cast<std::uint64_t>(b);
}

template <class T>
buffer<T> upload_as(const numbers& values) {
  const buffer<T> memory{shared_queue(), values.size()};
  const auto converted = std::make_unique<T[]>(values.size());
  for (std::size_t n = 0; n < values.size(); ++n) converted[n] = static_cast<T>(values[n]);
  shared_queue().copy(std::span{converted.get(), values.size()}, memory);
  shared_queue().wait();
  return memory;
}

template <class T>
numbers read_numbers(const view<T>& memory) {
  numbers values;
  for (const T x : shared_queue().read(memory)) values.push_back(x);
  return values;
}

/// `count` whole numbers from `low` to `high`, to be combined after `first`.
struct problem {
  reference op;
  std::int64_t low;
  std::int64_t high;
  std::size_t count;
  long double first;
  long double tolerance = 0;  ///< Relative: the destination's rounding.

  [[nodiscard]] numbers draw() const {
    std::mt19937_64 random{count};
    numbers values(count);
    for (long double& each : values) each = std::uniform_int_distribution{low, high}(random);
    return values;
  }

  [[nodiscard]] numbers inclusive(numbers values) const {
    for (std::size_t n = 1; n < values.size(); ++n) values[n] = op(values[n - 1], values[n]);
    return values;
  }

  /// With one more result than there are values.
  [[nodiscard]] numbers from_first(numbers values) const {
    values.insert(values.begin(), first);
    return inclusive(values);
  }

  void expect(const char* what, const numbers& got, const long double* wanted) const {
    for (std::size_t n = 0; n < got.size(); ++n) {
      ASSERT_LE(std::abs(got[n] - wanted[n]), tolerance * std::abs(wanted[n]))
          << what << ' ' << n << " of " << count << " is " << got[n] << ", not " << wanted[n];
    }
  }
};

template <class Element, class First, class To, class Op>
void expect_exclusive_scan(Op op, const problem& p) {
  const numbers values = p.draw();
  const buffer<To> out{shared_queue(), p.count};
  shared_queue().exclusive_scan(out, upload_as<Element>(values), op, static_cast<First>(p.first));
  p.expect("exclusive sum", read_numbers(out), p.from_first(values).data());
}

template <class Element, class To, class Op>
void expect_reduction(Op op, const problem& p) {
  const numbers values = p.draw();
  const buffer<To> out{shared_queue(), 1};
  shared_queue().reduce_into(out, upload_as<Element>(values), op);
  p.expect("total", read_numbers(out), &p.inclusive(values).back());
}

template <class Element, class To, class Op>
void expect_inclusive_scan(Op op, const problem& p) {
  const numbers values = p.draw();
  const buffer<To> out{shared_queue(), p.count};
  shared_queue().inclusive_scan(out, upload_as<Element>(values), op);
  p.expect("inclusive sum", read_numbers(out), p.inclusive(values).data());
}

TEST(algorithm_types, an_exclusive_scan_keeps_its_first_value) {
  const auto of_ints = [](var<int> a, var<int> b) { return max(a, b); };
  expect_exclusive_scan<int, long, long>(std::plus<>{}, {sum, -9, 99, 5001, 0x1p40L});
  expect_exclusive_scan<int, long, long>(of_ints, {greater, 0, 9, 1, 0x1p40L});
  expect_exclusive_scan<int, long, double>(minimum{}, {lesser, -99, 99, 777, 0x1p40L});
  expect_exclusive_scan<std::uint8_t, int, std::int16_t>(maximum{}, {greater, 0, 255, 333, -1});
  expect_exclusive_scan<std::uint8_t, std::uint64_t, std::uint64_t>(std::bit_or<>{},
                                                                    {either_bits, 0, 255, 99, 0x1p63L});
  expect_exclusive_scan<bool, float, float>(plus{}, {sum, 0, 1, 20'011, 0.5L});
  expect_exclusive_scan<float, double, double>(std::plus<>{}, {sum, -9, 9, 3003, 0x1p40L + 1});
}

TEST(algorithm_types, a_result_that_fits_the_destination_never_overflows_on_the_way) {
  expect_reduction<std::int16_t, float>(plus{}, {sum, 30'000, 32'767, 100'003, 0, 0x1p-24L});
  expect_reduction<std::uint16_t, std::uint32_t>(plus{}, {sum, 60'000, 65'535, 60'001, 0});
  expect_reduction<long, double>(plus{}, {sum, 1L << 61, 1L << 62, 9, 0, 0x1p-50L});
  expect_reduction<int, float>(multiplies{}, {product, 50, 99, 13, 0, 0x1p-24L});
  expect_reduction<std::uint8_t, float>(bit_or{}, {either_bits, 0, 100, 50, 0});
  expect_reduction<bool, half>(plus{}, {sum, 0, 1, 70'001, 0, 0x1p-11L});
  expect_inclusive_scan<int, float>(plus{}, {sum, -(1 << 30), INT32_MAX, 20'003, 0, 0x1p-24L});
  expect_inclusive_scan<bfloat16, bfloat16>(plus{}, {sum, 1, 9, 5003, 0, 0x1p-8L});
  expect_inclusive_scan<std::int8_t, std::uint64_t>(minimum{}, {lesser, 1, 127, 301, 0});
}

TEST(algorithm_types, each_lane_of_a_vec_is_summed_like_a_number) {
  queue& q = shared_queue();
  const buffer<bfloat162> pairs = upload(std::vector(1 << 15, bfloat162{bfloat16{1}, bfloat16{3}}));
  const bfloat162 both = q.reduce(pairs, plus{}).get();
  EXPECT_EQ(float{both[0]}, 1 << 15);
  EXPECT_EQ(float{both[1]}, 3 << 15);

  const buffer<vec<float, 2>> sums{q, 5001};
  q.exclusive_scan(sums, upload(std::vector(5001, half2{half{1}, half{-3}})), plus{}, vec<int, 2>{70'001, 1});
  EXPECT_EQ(q.read(sums).back(), (vec<float, 2>{75'001, -14'999}));

  const buffer<vec<int, 4>> total{q, 1};
  q.reduce_into(total, upload(std::vector(1000, vec<std::uint8_t, 4>{0, 1, 200, 255})), plus{});
  EXPECT_EQ(q.read(total)[0], (vec<int, 4>{0, 1000, 200'000, 255'000}));
}

TEST(algorithm_types, copy_if_tests_an_element_before_it_converts_it) {
  const numbers values = problem{sum, 0, 999, 3001, 0}.draw();
  numbers expected;
  for (const long double x : values) {
    if (x >= 768) expected.push_back(x - 768);
  }
  const buffer<std::uint8_t> out{shared_queue(), expected.size()};
  shared_queue().copy_if(out, upload_as<std::int16_t>(values), [](auto x) { return x >= 768; });
  EXPECT_EQ(read_numbers(out), expected);
}

template <class Element, class First, class Op>
void expect_group_results(Op op, const problem& p) {
  const numbers values = p.draw();
  const auto first = static_cast<First>(p.first);
  const auto count = static_cast<int>(p.count);
  const std::vector<double> got = output_of<double>(
      5 * p.count, nd_range{count, count},
      [&](nd_item<1> it, span<double> out, span<const Element> in) {
        const auto g = it.get_group();
        const auto i = it.get_global_id(0);
        out[i] = reduce_over_group(g, in[i], first, op);
        out[i + count] = exclusive_scan_over_group(g, in[i], first, op);
        out[i + 2 * count] = inclusive_scan_over_group(g, in[i], op, first);
        out[i + 3 * count] = reduce_over_group(g, in[i], op);
        out[i + 4 * count] = inclusive_scan_over_group(g, in[i], op);
      },
      upload_as<Element>(values));
  const auto part = [&](int n) {
    return numbers(got.begin() + (n * count), got.begin() + ((n + 1) * count));
  };
  const numbers after_first = p.from_first(values);
  const numbers alone = p.inclusive(values);
  p.expect("total after first", part(0), numbers(count, after_first.back()).data());
  p.expect("exclusive sum", part(1), after_first.data());
  p.expect("inclusive sum after first", part(2), after_first.data() + 1);
  p.expect("total", part(3), numbers(count, alone.back()).data());
  p.expect("inclusive sum", part(4), alone.data());
}

TEST(algorithm_types, a_group_computes_in_the_type_that_its_operator_gives) {
  expect_group_results<bool, int>(plus{}, {sum, 0, 1, 70, 0});
  expect_group_results<std::uint8_t, long>(std::plus<>{}, {sum, 100, 255, 64, 0x1p40L});
  expect_group_results<std::int8_t, float>(maximum{}, {greater, -100, 0, 33, -50.5L});
  expect_group_results<bfloat16, bfloat16>(plus{}, {sum, 1, 9, 1024, 1, 0x1p-8L});
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
