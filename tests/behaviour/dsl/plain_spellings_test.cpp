// Spellings that a newcomer reaches for, each of which means what it means in C++ or is refused.
#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ints = std::vector<int>;
using floats = std::vector<float>;

template <class T>
using limits = std::numeric_limits<T>;

static_assert(limits<var<int>>::max() == INT_MAX && limits<const var<float>>::lowest() == -FLT_MAX);
static_assert(limits<constant<double>>::epsilon() == DBL_EPSILON && limits<item<1>>::digits == 63);
static_assert(limits<var<vec<int, 4>>>::min() == vec<int, 4>{INT_MIN, INT_MIN, INT_MIN, INT_MIN});
static_assert(std::numbers::pi_v<var<float>> == std::numbers::pi_v<float>);

template <class T>
floats limits_of() {
  using of = limits<var<T>>;
  return {of::max(),     of::lowest(),      of::min(),     of::denorm_min(),
          of::epsilon(), of::round_error(), of::infinity()};
}

TEST(plain_spellings, limits_and_constants_of_16_bit_floats) {
  EXPECT_EQ(limits_of<half>(), (floats{65504, -65504, 0x1p-14F, 0x1p-24F, 0x1p-10F, 0.5F, INFINITY}));
  EXPECT_EQ(limits_of<bfloat16>(),
            (floats{0x1.fep127F, -0x1.fep127F, FLT_MIN, 0x1p-133F, 0x1p-7F, 0.5F, INFINITY}));
  EXPECT_TRUE(std::isnan(limits<half>::quiet_NaN()) && std::isnan(limits<bfloat16>::signaling_NaN()));
  EXPECT_EQ(std::numbers::pi_v<half>.bits(), half{std::numbers::pi}.bits());
  EXPECT_EQ(std::numbers::inv_pi_v<var<bfloat16>>.bits(), bfloat16{std::numbers::inv_pi}.bits());
  EXPECT_EQ(std::numbers::ln2_v<half>.bits(), half{std::numbers::ln2}.bits());
}

TEST(plain_spellings, a_loop_with_an_unsigned_bound_and_a_negative_one) {
  const auto digits = [](item<1> /*i*/, span<int> out, var<unsigned> size, var<int> end) {
    for (const auto k : loop(size - 1, -1, -1)) out[0] = out[0] * 10 + k + 1;
    for (const auto k : loop(size - 1, end, -2)) out[1] = out[1] * 10 + k + 1;
    for (const auto k : loop(0U, end)) out[2] += k + 1;
    for (const auto k : loop(end, 2, std::size_t{1})) out[3] += k - 2;
  };
  EXPECT_EQ(output_of<int>(4, range{1}, digits, 5U, -1), (ints{54321, 531, 0, -6}));
  EXPECT_EQ(output_of<int>(4, range{1}, digits, 4U, 1), (ints{4321, 4, 1, -1}));
  EXPECT_EQ(output_of<int>(4, range{1}, digits, 0U, -1), (ints{0, 0, 0, -6}));
  KJ_EXPECT_ERROR(invalid, "a negative bound", run_once<int>(1, [](span<int> out) {
                    for (const auto k : loop(-1, std::size_t{4})) out[0] += k;
                  }));
}

TEST(plain_spellings, a_for_with_several_initialisers_and_steps) {
  EXPECT_EQ(run_once<int>(1,
                          [](span<int> out) {
                            var<int> j = 9;
                            var<int> k = 9;
                            $for ((j = 0, k = 1), j < 4, ++j, k *= 2) out[0] += k;
                          }),
            ints{15});
  KJ_EXPECT_ERROR(invalid, "in parentheses", run_once<int>(1, [](span<int> out) {
                    var<int> j;
                    $for (j = 0, out[0] = 0, static_cast<void>(j < 4), ++j) out[0] += j;
                  }));
}

var<int> sign_by_helper(const var<int>& x) {
  $if (x < 0) $return_value(-1);
  return 1;
}

TEST(plain_spellings, an_early_result_is_never_cut) {
  const auto refuses = [](const auto& early, const auto& last) {
    return fails_with(errc::invalid, {"would cut"}, [&] {
      function{[&](var<int> x) {
        $if (x > 0) $return_value(early(x));
        return last;
      }};
    });
  };
  EXPECT_TRUE(refuses([](const var<int>& x) { return x * 0.25F; }, 0));
  EXPECT_TRUE(refuses([](const var<int>& x) { return x * 0.25; }, 0.0F));
  EXPECT_TRUE(refuses([](const var<int>& x) { return cast<std::uint64_t>(x); }, 0));
  EXPECT_TRUE(refuses([](const var<int>& /*x*/) { return 2; }, false));
  KJ_EXPECT_ERROR(invalid, "in a plain helper", function{[](var<int> x) { return 5 * sign_by_helper(x); }});

  const function index_or{[](var<std::int64_t> x) {
    $if (x > 0) $return_value(x);
    $if (x == 0) $return_value(4.0);
    return -1;
  }};
  const auto body = [&](item<1> i, span<int> out, var<std::int64_t> x) { out[i] = index_or((i - 1) * x); };
  EXPECT_EQ(output_of<int>(3, range{3}, body, 7), (ints{-1, 4, 7}));
  KJ_EXPECT_ERROR(device_fault, "does not fit", output_of<int>(3, range{3}, body, std::int64_t{1} << 40));
}

TEST(plain_spellings, where_waits_for_a_test_that_loops_or_is_refused) {
  const auto body = [](item<1> /*i*/, span<int> out, ptr<int> null) {
    const auto is_negative = [&] {
      var<bool> found;
      for (const auto k : loop(0, out.size())) found |= out[k] < 0;
      return found;
    };
    out[0] = where(is_negative(), null[0] + 1, 5);
    const var<int> early = null[1];
    out[1] = where(is_negative(), early, 6);
    const var<int> before = out[0];
    out[0] = 9;
    out[2] = where(out[1] > 0, before * 2, 0);
  };
  EXPECT_EQ(output_of<int>(3, range{1}, body, nullptr), (ints{9, 6, 10}));

  // Whichever operand the host compiler takes first, a load comes before the store.
  const auto stores = [](item<1> /*i*/, span<int> out, ptr<int> null) {
    const auto next = [&] { return atomic_ref{out[0]}.fetch_add(1); };
    out[1] = where(next() < 0, null[0] + 1, 0) + where(next() + (null[0] * 0 + 1) < 0, 0, 1);
  };
#ifdef __clang__
  EXPECT_NO_THROW(kernel("k", stores));
#else
  KJ_EXPECT_ERROR(invalid, "write $cond", kernel{"k", stores});
#endif
}

TEST(plain_spellings, a_number_beside_a_vec_acts_as_on_each_lane) {
  const floats got = run_once<float>(9, [](span<float> out) {
    auto bytes = var<vec<std::uint8_t, 4>>::filled(200);
    auto halves = var<half2>::filled(0.25F);
    out[0] = (bytes * 0.5F)[1];
    out[1] = (bytes < 256)[2];
    out[2] = (bytes * var<int>{2})[3];
    out[3] = (halves * 65536.F)[1];
    out[4] = (var<vec<std::int16_t, 4>>::filled(1000) + bytes)[0];
    out[5] = where(bytes, 1000, 0)[0];
    out[6] = $cond(out[0] > 0, halves * 1e6F, halves)[0];
    bytes *= 0.25F;
    out[7] = (~bytes + 1)[0];
    out[8] = ((bytes > 0) + (bytes > 1))[0];
  });
  EXPECT_EQ(got, (floats{100, 1, 400, 16384, 1200, 1000, 250000, 206, 2}));
  KJ_EXPECT_ERROR(invalid, "does not fit the lanes", run_once<int>(1, [](span<int> out) {
                    out[0] = max(var<vec<std::uint8_t, 4>>{0}, 300)[0];
                  }));
  KJ_EXPECT_ERROR(invalid, "filled(x)",
                  run_once<int>(1, [](span<int> out) { out[0] = var<vec<int, 4>>{7}[1]; }));
}

TEST(plain_spellings, the_standards_min_and_max_keep_a_first_nan_and_kerjits_skip_it) {
  const floats got = run_once<float>(6, [](span<float> out) {
    const var<float> nan = NAN;
    out[0] = isnan(std::max(nan, 2.0F)) && isnan(std::min(nan, out[1])) && isnan(std::clamp(nan, 0.0F, 1.0F));
    out[1] = std::max(2.0F, nan);
    out[2] = std::max({out[0], out[1] + 1, out[1]});
    out[3] = std::clamp(out[2], out[0], out[1]);
    using std::max;
    out[4] = max(nan, out[2]);
    out[5] = max(nan, 4.0F);
  });
  EXPECT_EQ(got, (floats{1, 2, 3, 2, 3, 4}));
}

TEST(plain_spellings, the_names_of_c_and_of_std_and_an_nd_item_as_an_index) {
  queue& q = shared_queue();
  const buffer<float> data = upload(floats{4, 9, 16, 25});
  const kernel roots{"roots", [](nd_item<2> it, mdspan<float, 2> m) {
                       m[it] = std::min(std::sqrt(m[it]), fmaxf(std::abs(-sqrtf(m[it])) - 1, 2));
                     }};
  q.launch(roots, nd_range{{2, 2}, {1, 2}}, strided_view{data, {2, 2}});
  EXPECT_EQ(q.read(data), (floats{2, 2, 3, 4}));

  const buffer<bfloat16> narrow{q, 2};
  q.fill(narrow, 3);
  EXPECT_EQ(q.read(narrow)[1], 3.0F);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
