// Histograms over a range, on elements at and around the edges of bins, against integer arithmetic.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <random>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct bins {
  int count;
  long double low;
  long double high;

  /// Whether count * x >= (count - edge) * low + edge * high, in fixed point wide enough for any double.
  [[nodiscard]] bool reaches(long double x, int edge) const {
    constexpr int lowest_exponent = -1152;
    std::map<int, __int128_t> limbs;
    for (const auto& [weight, term] : {std::pair{count, x}, {edge - count, low}, {-edge, high}}) {
      int exponent = 0;
      const auto digits = static_cast<__int128_t>(std::ldexp(std::frexp(term, &exponent), 64));
      const int place = exponent - 64 - lowest_exponent;
      limbs[place / 16] += digits * weight * (1 << (place % 16));
    }
    __int128_t carry = 0;
    int at = 0;
    for (const auto& [place, limb] : limbs) {
      carry = (carry >> std::min(16 * (place - at), 127)) + limb;
      at = place;
    }
    return carry >= 0;
  }

  /// -1 outside the range.
  [[nodiscard]] int bin_of(long double x) const {
    if (std::isnan(x) || x < low || x >= high) return -1;
    int bin = 0;
    for (int step = 1 << 20; step > 0; step /= 2)
      bin += bin + step < count && reaches(x, bin + step) ? step : 0;
    return bin;
  }
};

template <class T>
std::vector<T> elements_near_edges(const bins& b, std::mt19937_64& random) {
  using limits = std::numeric_limits<T>;
  std::vector<T> values{limits::lowest(), limits::max(), limits::quiet_NaN(), limits::infinity()};
  const auto add_around = [&](long double x) {
    const auto middle = static_cast<T>(std::clamp<long double>(x, limits::lowest(), limits::max()));
    if constexpr (floating<T>) {
      values.insert(values.end(), {std::nextafter(middle, limits::lowest()), middle,
                                   std::nextafter(middle, limits::max())});
    } else {
      values.insert(values.end(), {static_cast<T>(middle - 1ULL), middle, static_cast<T>(middle + 1ULL)});
    }
  };
  for (const long double x : {0.0L, b.low, b.high}) add_around(x);
  for (int n = 0; n < 30; ++n) {
    const long double place = static_cast<long double>(random() % b.count) + (n % 8 == 0 ? 0.5L : 0);
    add_around(b.low + ((b.high - b.low) * place / b.count));
  }
  return values;
}

template <class T>
void expect_exact_bins(const bins& b, std::mt19937_64& random) {
  const std::vector<T> values = elements_near_edges<T>(b, random);
  std::vector<int> expected(b.count);
  for (const T x : values) {
    if (const int bin = b.bin_of(x); bin >= 0) ++expected[bin];
  }
  const buffer<int> counts{shared_queue(), b.count};
  shared_queue().histogram(counts, upload(values), b.low, b.high);
  EXPECT_TRUE(shared_queue().read(counts) == expected)
      << b.count << " bins from " << std::hexfloat << b.low << " to " << b.high << ", of " << sizeof(T)
      << "-byte " << (floating<T> ? "floats" : "integers");
}

void expect_exact_bins_of_each_type(const bins& b, std::mt19937_64& random) {
  expect_exact_bins<float>(b, random);
  expect_exact_bins<double>(b, random);
  expect_exact_bins<std::int64_t>(b, random);
  expect_exact_bins<std::uint64_t>(b, random);
}

TEST(binning, is_exact_for_awkward_bounds) {
  constexpr double largest = std::numeric_limits<double>::max();
  constexpr double least = std::numeric_limits<double>::denorm_min();
  std::mt19937_64 random{1};
  for (const bins& b : std::initializer_list<bins>{{10, 0, 1},
                                                   {3000, 0, 3000},
                                                   {7, 0.1, 0.8},
                                                   {100, -std::numbers::pi, std::numbers::pi},
                                                   {6, -3e38, 3e38},
                                                   {4, -largest, largest},
                                                   {2, -least, largest},
                                                   {3, 0, 7 * least},
                                                   {2, -1e-300, 1e-300},
                                                   {5, 1, 1 + 1e-15},
                                                   {1000, (1L << 62) + 1, (1L << 62) + 1001},
                                                   {3, INT64_MIN, INT64_MAX},
                                                   {5, 0.5, UINT64_MAX},
                                                   {1, -0.3, 0.3},
                                                   {3, 0, 0x3p-149},
                                                   {9, 1e39, 1e40},
                                                   {8, -0x1p24, 0x1p24},
                                                   {8, 0, 0x1p53}}) {
    expect_exact_bins_of_each_type(b, random);
  }
}

TEST(binning, is_exact_for_random_bounds) {
  std::mt19937_64 random{2};
  for (int round = 0; round < 60; ++round) {
    const auto scale =
        round % 4 == 0 ? static_cast<int>(random() % 2000) - 1070 : static_cast<int>(random() % 40) - 30;
    const auto bound = [&] {
      const auto digits = static_cast<std::int64_t>(random()) >> (random() % 64);
      return std::ldexp(static_cast<long double>(digits), scale);
    };
    const std::array ends{bound(), bound()};
    const auto [low, high] = std::ranges::minmax(ends);
    if (low < high)
      expect_exact_bins_of_each_type({1 + static_cast<int>(random() % (1U << (round % 12))), low, high},
                                     random);
  }
}

TEST(binning, gives_each_whole_number_its_own_bin) {
  constexpr int count = 100'000;
  const buffer<int> counts{shared_queue(), count};
  shared_queue().histogram(counts, upload(counting<float>(count)), 0, count);
  EXPECT_TRUE(shared_queue().read(counts) == std::vector(count, 1));
}

TEST(binning, refuses_bounds_that_are_not_a_range) {
  const buffer<int> counts{shared_queue(), 2};
  KJ_EXPECT_ERROR(invalid, "not 0 to inf", shared_queue().histogram(counts, iota{3}, 0, HUGE_VAL));
  KJ_EXPECT_ERROR(invalid, "not nan to 1", shared_queue().histogram(counts, iota{0}, NAN, 1));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
