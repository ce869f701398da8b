// What a program spells out: constants keep their bits and their meaning, and names stay labels.
#include <array>
#include <bit>
#include <cfenv>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>

#include "tests/support/comma_locale.hpp"
#include "tests/support/kernels.hpp"

namespace {

struct extremes {
  std::int64_t least;
  std::uint64_t most;
  double signalling;
  float signalling_too;
  float subnormal;
  kerjit::half2 halves;
  kerjit::bfloat162 brains;
  char32_t letter;
  std::int16_t shorts[1];
  char sign;
  bool yes;
};
KJ_STRUCT(extremes, least, most, signalling, signalling_too, subnormal, halves, brains, letter, shorts, sign,
          yes)

}  // namespace

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using patterns = std::vector<std::uint64_t>;

void store_bits(span<std::uint64_t> out, int& next, const var<double>& x) {
  out[next++] = bit_cast<std::uint64_t>(x);
}
void store_bits(span<std::uint64_t> out, int& next, float x) { reinterpret<float>(out)[2 * next++] = x; }
void store_bits(span<std::uint64_t> out, int& next, double x) { reinterpret<double>(out)[next++] = x; }

TEST(constants, infinities_nan_and_negative_zero_keep_their_bits) {
  const patterns got = run_once<std::uint64_t>(10, [](span<std::uint64_t> out) {
    const var<double> one = 1 + cast<double>(out[0]);
    int next = 0;
    for (const float x : {INFINITY, -INFINITY, NAN, -0.0F}) {
      store_bits(out, next, x);
      store_bits(out, next, double{x});
    }
    store_bits(out, next, one / 0.0);
    store_bits(out, next, one / -0.0);
  });
  EXPECT_EQ(got, (patterns{0x7f800000, 0x7ff0000000000000, 0xff800000, 0xfff0000000000000, 0x7fc00000,
                           0x7ff8000000000000, 0x80000000, 0x8000000000000000, 0x7ff0000000000000,
                           0xfff0000000000000}));
}

TEST(constants, ignore_the_locale) {
  const auto stored = [] {
    return run_once<std::uint64_t>(6, [](span<std::uint64_t> out) {
      int next = 0;
      for (const double x : {0.1, 1e-20, 1234567.5, std::nextafter(1.0, 2.0)}) store_bits(out, next, x);
      store_bits(out, next, 1.0F / 3);
      out[next] = 1000000;
    });
  };
  const patterns expected{0x3fb999999999999a, 0x3bc79ca10c924223, 0x4132d68780000000,
                          0x3ff0000000000001, 0x3eaaaaab,         1000000};
  {
    const comma_locale commas;
    EXPECT_EQ(stored(), expected);
  }
  const std::uint64_t compiled = jit_stats().compiled;
  EXPECT_EQ(stored(), expected);
  EXPECT_EQ(jit_stats().compiled, compiled) << "the key followed the locale";
}

TEST(constants, extremes_arrive_whole_as_literals_constants_arguments_and_tables) {
  static_assert(sizeof(extremes) == 48, "no padding, so that bytes can be compared");
  const extremes given{INT64_MIN,
                       UINT64_MAX,
                       std::bit_cast<double>(0xfff0000000000123),
                       std::bit_cast<float>(0x7f800456),
                       -std::numeric_limits<float>::denorm_min(),
                       {half::from_bits(0x7c01), half::from_bits(0x8001)},
                       {bfloat16::from_bits(0xff81), bfloat16::from_bits(1)},
                       U'\U0010ffff',
                       {INT16_MIN},
                       CHAR_MIN,
                       true};
  const auto copies = [&](item<1> i, span<extremes> out, constant<extremes> compiled, var<extremes> passed) {
    out[0] = given;
    out[1] = compiled;
    out[2] = passed;
    out[3] = constant_table(std::vector{given})[i];
  };
  for (const extremes& got : output_of<extremes>(4, range{1}, copies, given, given))
    EXPECT_EQ((std::bit_cast<std::array<std::uint64_t, 6>>(got)),
              (std::bit_cast<std::array<std::uint64_t, 6>>(given)));
}

TEST(constants, keep_their_type) {
  const auto got = run_once<double>(7, [](span<double> out) {
    const var<int> one = 1 + cast<int>(out[0]);
    int next = 0;
    for (const var<double>& x :
         std::initializer_list<var<double>>{one * 16777217.0F, one * 16777217.0, -one < 1U, -one < 1L,
                                            one * INT_MIN / 2, 1LL << (one + 39), u'\xffff' + one})
      out[next++] = x;
  });
  EXPECT_EQ(got, (std::vector<double>{16777216, 16777217, 0, 1, -0x1p30, 0x1p40, 65536}));
}

TEST(constants, of_16_bits_round_to_nearest_whatever_the_threads_mode) {
  std::fesetround(FE_UPWARD);
  const std::array rounded{half{2049}.bits(), half{-0x1p-25F}.bits(), bfloat16{1.001}.bits()};
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounded, (std::array<std::uint16_t, 3>{0x6800, 0x8000, 0x3f80}));
}

/// `compute(x)` gives the results, from a vec of operands that are literals, a constant, an argument, or
/// loaded.
template <class Operands, class Compute>
void expect_every_way(const Operands& given, Compute compute, const std::vector<double>& expected) {
  const auto every_way = [&](item<1> /*i*/, span<double> out, constant<Operands> compiled,
                             var<Operands> passed, span<const Operands> loaded) {
    int next = 0;
    for (const var<Operands>& x : std::initializer_list<var<Operands>>{given, compiled, passed, loaded[0]}) {
      for (const var<double>& result : compute(x)) out[next++] = result;
    }
  };
  const int count = static_cast<int>(expected.size());
  EXPECT_EQ(
      output_of<double>(4 * expected.size(), range{1}, every_way, given, given, upload(std::vector{given})),
      tabulate(4 * count, [&](int n) { return expected[n % count]; }));
}

using results = std::vector<var<double>>;

TEST(operators, truncate_however_their_operands_arrive) {
  expect_every_way(
      vec<int, 6>{-7, 2, 4, 7, -2, 1},
      [](const auto& x) { return results{x[0] / x[1], x[0] / x[2], x[0] % x[1], x[3] % x[4], x[0] >> x[5]}; },
      {-3, -1, -1, 1, -4});
  expect_every_way(vec<float, 2>{-7.5F, 2}, [](const auto& x) { return results{fmod(x[0], x[1])}; }, {-1.5});
}

TEST(operators, define_wild_shifts_and_conversions_however_their_operands_arrive) {
  expect_every_way(vec<std::int64_t, 4>{-5, 32, -1, std::int64_t{1} << 32},
                   [](const auto& x) {
                     const var<int> a = x[0];
                     return results{a << x[1],    a >> x[1],   a << x[2], cast<unsigned>(a) >> x[3],
                                    x[0] >> x[3], x[0] << x[1]};
                   },
                   {0, -1, 0, 0, -1, -5 * 0x1p32});
  expect_every_way(vec<float, 4>{3e9F, -1.5F, NAN, 300},
                   [](const auto& x) {
                     return results{cast<int>(x[0]),         cast<unsigned>(x[1]), cast<std::int64_t>(x[2]),
                                    cast<std::int8_t>(x[3]), cast<bool>(x[2]),     min(x[2], x[1])};
                   },
                   {INT_MAX, 0, 0, 127, 1, -1.5});
}

TEST(operators, round_a_fused_bfloat16_once_however_its_operands_arrive) {
  // 17 * 17 lies halfway between 288 and 290.
  expect_every_way(vec<bfloat16, 2>{bfloat16{17}, bfloat16{0x1p-100}},
                   [](const var<bfloat162>& x) {
                     const var<bfloat162> both =
                         fma(var<bfloat162>::filled(x[0]), x[0], var<bfloat162>{x[1], -x[1]});
                     return results{fma(x[0], x[0], x[1]), fma(-x[0], x[0], -x[1]), both[0], both[1]};
                   },
                   {290, -290, 290, 288});
}

TEST(operators, shift_a_negation_that_only_the_compiler_sees) {
  const auto got = output_of<int>(
      70, nd_range{70, 70},
      [](nd_item<1> it, span<int> out, span<const int> in) {
        const var<int> i = it.get_global_id(0);
        $if (i < in.size()) {
          $if (in[i] > 0) out[i] = 1;
          out[i] += in[i] + ((~i + 1) >> 5);
        }
      },
      upload(std::vector(70, 9)));
  EXPECT_EQ(got, tabulate(70, [](int i) { return 10 + (-i >> 5); }));
}

TEST(operators, an_atomic_sum_keeps_subnormal_numbers) {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  const buffer<float> sums = upload(std::vector<float>{0, 3 * tiny, 1});
  const kernel add{"add", [](item<1> /*i*/, span<float> sum, var<float> zero) {
                     atomic_ref{sum[0]} += zero + tiny;
                     atomic_ref{sum[1]} += zero;
                     atomic_ref{sum[2]} += 0.5F;
                   }};
  shared_queue().launch(add, range{1000}, sums, 0);
  EXPECT_EQ(shared_queue().read(sums), (std::vector<float>{1000 * tiny, 3 * tiny, 501}));
}

void expect_doubling_when_named(const std::string& name) {
  const kernel doubling{name, [](item<1> i, span<int> x) { x[i] *= 2; }};
  const buffer<int> x = upload(std::vector{1, 2, 3});
  shared_queue().launch(doubling, range{3}, x);
  EXPECT_EQ(shared_queue().read(x), (std::vector{2, 4, 6})) << name;
  EXPECT_EQ(doubling.name(), name);
}

TEST(names, may_be_keywords_or_no_identifiers_at_all) {
  for (const char* name : {"double", "class", "main", "min", "threadIdx", "2d", "a b", "größe", ""})
    expect_doubling_when_named(name);
}

TEST(names, may_hold_code_control_characters_or_a_whole_page) {
  expect_doubling_when_named(std::string{"*/ \"; }\n#error ?\?/\n#line 1 kj_root_barrier {0} %n \xff"} +
                             '\0' + '\\');
  expect_doubling_when_named(std::string(100'000, 'x'));
}

TEST(names, formats_and_assertions_stay_text_too) {
  const std::string text = "%s %n \\\" ?\?/ */ \t größe \\";
  testing::internal::CaptureStdout();
  run_once<int>(1, [&](span<int> out) { print(text + "{}\n", out[0]); });
  static_cast<void>(std::fflush(stdout));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), text + "0\n");
  KJ_EXPECT_ERROR(device_fault, R"(out[0] % 2 == std::ssize("{} %s \v\""))",
                  run_once<int>(1, [](span<int> out) { $assert(out[0] % 2 == std::ssize("{} %s \v\"")); }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
