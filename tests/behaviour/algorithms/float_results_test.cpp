// What algorithms make of NaN, signed zeros and rounding, and the functions of 16-bit floats.
#include <bit>
#include <cmath>
#include <limits>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

TEST(float_results, an_array_expression_rounds_each_operation) {
  queue& q = shared_queue();
  const strided_view m{upload(std::vector{-1e30F, -1e30F, 0.7F, 0.7F}), {2, 2}};
  const strided_view out{zeros<float>(4), {2, 2}};
  const auto s = m * 0.3F;
  q.assign(out, exp(s - q.reduce(s, maximum{}, along{1})) + (s - s));
  EXPECT_EQ(q.read(out.elements()), std::vector(4, 1.0F));
}

TEST(float_results, extremes_keep_a_nan_wherever_it_is) {
  queue& q = shared_queue();
  for (const int place : {0, 31, 256, 70'001, 99'999}) {
    std::vector<float> values = counting<float>(100'000, -5);
    values[place] = values.back() = NAN;
    const buffer<float> x = upload(values);
    EXPECT_TRUE(std::isnan(q.reduce(x, maximum{}).get()));
    EXPECT_EQ(q.reduce(x, maximum_number{}).get(), 99'993);
    EXPECT_EQ(q.argmin(x).get(), place);
    EXPECT_EQ(q.argmax(x).get(), place);
  }
  EXPECT_EQ(q.argmax(upload(std::vector(100'000, -infinity))).get(), 0);
  const buffer<double> x = upload(std::vector<double>{NAN, 2, NAN, 1});
  const buffer<double> out{q, 4};
  q.inclusive_scan(out, x, minimum_number{});
  EXPECT_TRUE(std::isnan(q.read(out)[0]));
  EXPECT_EQ(q.read(out.subspan(1)), (std::vector{2.0, 2.0, 1.0}));
  EXPECT_TRUE(std::isnan(q.reduce(x.subspan(1), minimum{}).get()));
}

TEST(float_results, extremes_of_a_group_keep_a_nan) {
  using quad = vec<float, 4>;
  const auto got = output_of<quad>(70, nd_range{70, 70}, [](nd_item<1> it, span<quad> out) {
    const auto i = it.get_global_id(0);
    const auto x = where(i == 40, NAN, cast<float>(i));
    const auto g = it.get_group();
    out[i] = {reduce_over_group(g, cast<half>(x), minimum{}), reduce_over_group(g, x, maximum_number{}),
              inclusive_scan_over_group(g, x, maximum{}), reduce_over_group(g, x, minimum_number{})};
  });
  for (int i = 0; i < 70; ++i) {
    EXPECT_TRUE(std::isnan(got[i][0]));
    EXPECT_EQ(got[i][1], 69);
    EXPECT_TRUE(i < 40 ? got[i][2] == static_cast<float>(i) : std::isnan(got[i][2])) << i;
    EXPECT_EQ(got[i][3], 0);
  }
}

TEST(float_results, zeros_keep_their_sign_and_nothing_sums_to_plus_zero) {
  queue& q = shared_queue();
  const buffer<float> x = upload(std::vector(40'000, -0.0F));
  const buffer<float> out{q, x.size()};
  q.inclusive_scan(out, x, plus{});
  for (const float each : q.read(out)) ASSERT_TRUE(std::signbit(each));
  EXPECT_TRUE(std::signbit(q.reduce(x, plus{}).get()));
  EXPECT_FALSE(std::signbit(q.reduce(x.subspan(0, 0), plus{}).get()));
  EXPECT_EQ(q.reduce(x.subspan(0, 0), maximum_number{}).get(), -infinity);
}

/// Equal terms are the hard case, as their roundings all lean one way.
TEST(float_results, a_long_sum_is_as_accurate_as_a_short_one) {
  queue& q = shared_queue();
  constexpr std::int64_t count = 1 << 26;
  for (const float term : {0.1F, 1.0F / 3, infinity}) {
    const buffer<float> one = upload(std::vector{term});
    const auto expect_close = [&](float got, std::int64_t terms) {
      const double exact = double{term} * static_cast<double>(terms);
      EXPECT_TRUE(got == exact || std::abs((got / exact) - 1) < 2e-7)
          << got << " for " << terms << " times " << term;
    };
    expect_close(q.reduce(strided_view{one, {count}, {0}}, plus{}).get(), count);
    const buffer<float> row = upload(std::vector(32, term));
    const strided_view columns{row, {count / 32, 32}, {0, 1}};
    for (const float each : q.read(q.reduce(transposed(columns), plus{}, along{1}).elements()))
      expect_close(each, count / 32);
  }
}

/// Against the list of all the format's values, in order.
template <class T>
void expect_functions_in_format(int least_normal_bits, int infinity_bits) {
  using results = vec<T, 8>;
  const auto positive = tabulate(infinity_bits + 1, [](int n) { return T::from_bits(n); });
  const auto got = output_of<results>(
      positive.size(), range{positive.size()},
      [](item<1> i, span<results> out, span<const T> in) {
        const var<T> x = in[i];
        const var<T> one = 1;
        static_assert(std::is_same_v<decltype(fdim(x, x) + logb(x) + nextafter(x, x)), var<T>>);
        var<int> exponent;
        var<T> whole;
        const auto significand = frexp(x, &exponent);
        const auto fraction = modf(x, &whole);
        out[i] = {nextafter(x, T{infinity}),
                  nextafter(-x, one),
                  isnormal(-x),
                  fdim(x, one),
                  logb(x),
                  ldexp(x, -9),
                  ldexp(significand, exponent),
                  fraction - whole};
      },
      upload(positive));
  for (int n = 0; n <= infinity_bits; ++n) {
    const double x = positive[n];
    double whole = 0;
    const double fraction = std::modf(x, &whole);
    const results expected{positive[std::min(n + 1, infinity_bits)],
                           n == 0 ? positive[1] : -positive[n - 1],
                           T{n >= least_normal_bits && n < infinity_bits},
                           T{std::fdim(x, 1)},
                           T{std::logb(x)},
                           T{std::ldexp(x, -9)},
                           positive[n],
                           T{T{fraction} - T{whole}}};
    for (std::size_t k = 0; k < 8; ++k)
      ASSERT_EQ(got[n][k].bits(), expected[k].bits()) << "result " << k << " of " << x;
  }
}

TEST(float_results, functions_of_16_bit_floats_work_in_that_format) {
  expect_functions_in_format<half>(0x0400, 0x7c00);
  expect_functions_in_format<bfloat16>(0x0080, 0x7f80);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
