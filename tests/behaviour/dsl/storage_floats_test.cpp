// float8_e4m3, float8_e5m2 and tfloat32 round exactly, and alike on the host and in a kernel.
#include <bit>
#include <cmath>
#include <limits>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST(storage_floats, have_the_published_codes) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(float8_e4m3{1}.bits(), 0x38);
  EXPECT_EQ(float8_e4m3{-448}.bits(), 0xfe);
  EXPECT_EQ(float8_e4m3{infinity}.bits(), 0x7e);
  EXPECT_EQ(float8_e4m3{0x1p-9}.bits(), 1);
  EXPECT_EQ(float8_e4m3{0x1p-10}.bits(), 0);
  EXPECT_EQ(float{float8_e4m3{17}}, 16);
  EXPECT_EQ(float{float8_e4m3{19}}, 20);
  EXPECT_TRUE(std::isnan(float{float8_e4m3::from_bits(0x7f)}));
  EXPECT_EQ(float8_e5m2{1}.bits(), 0x3c);
  EXPECT_EQ(float{float8_e5m2{61'439}}, 57'344);
  EXPECT_EQ(float{float8_e5m2{61'440}}, infinity);
  EXPECT_EQ(float{tfloat32{1 + 0x1p-11}}, 1);
  EXPECT_EQ(float{tfloat32{1 + 0x1p-11 + 0x1p-40}}, 1 + 0x1p-10);
  EXPECT_EQ(float{std::numeric_limits<float8_e4m3>::max()}, 448);
  EXPECT_EQ(float{std::numeric_limits<float8_e5m2>::denorm_min()}, 0x1p-16);
  EXPECT_EQ(float{std::numeric_limits<tfloat32>::epsilon()}, 0x1p-10);
}

template <class To, class From>
void expect_the_hosts_conversion(const std::vector<From>& given) {
  const std::vector<To> got = output_of<To>(
      given.size(), range{given.size()}, [](item<1> i, span<To> out, span<const From> in) { out[i] = in[i]; },
      upload(given));
  for (std::size_t n = 0; n < given.size(); ++n) {
    const auto have = static_cast<float>(got[n]);
    const auto expected = static_cast<float>(To(given[n]));
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(have)
                                     : std::bit_cast<int>(have) == std::bit_cast<int>(expected))
        << static_cast<double>(given[n]) << " gave " << have << " for " << expected;
  }
}

/// Every value and tie of these formats, in every binade, with its two neighbours.
template <class Real>
std::vector<Real> ties(int fraction_bits) {
  std::vector<Real> all{std::numeric_limits<Real>::quiet_NaN()};
  for (std::uint32_t top = 0; top < 1U << 13; ++top) {
    const Real x = std::bit_cast<float>((top << 19) | (fraction_bits > 3 ? (top * 4096) & 0x7f000 : 0));
    all.insert(all.end(), {x, std::nextafter(x, Real{0}), std::nextafter(x, 2 * x)});
  }
  return all;
}

template <class T>
void expect_the_hosts_conversions() {
  constexpr int digits = std::numeric_limits<T>::digits;
  expect_the_hosts_conversion<T>(ties<float>(digits - 1));
  expect_the_hosts_conversion<T>(ties<double>(digits - 1));
  expect_the_hosts_conversion<T>(tabulate(1 << 16, [](int n) { return half::from_bits(n); }));
  expect_the_hosts_conversion<T>(tabulate(6 * 50, [](int n) {
    return ((((std::int64_t{1} << digits) + 1) << (n / 6)) + (n % 3) - 1) * (n % 6 < 3 ? 1 : -1);
  }));
  expect_the_hosts_conversion<float>(
      tabulate(256, [](unsigned n) { return T::from_bits(sizeof(T) == 1 ? n : n * 0x01010101U); }));
}

TEST(storage_floats, convert_in_a_kernel_as_on_the_host) {
  expect_the_hosts_conversions<float8_e4m3>();
  expect_the_hosts_conversions<float8_e5m2>();
  expect_the_hosts_conversions<tfloat32>();
}

TEST(storage_floats, cross_dlpack_under_their_own_names) {
  queue& q = shared_queue();
  DLManagedTensor* tensor = to_dlpack(q, upload(std::vector{float8_e5m2{3}}));
  KJ_EXPECT_ERROR(invalid, "float8_e5m2, but the view's are float8_e4m3fn",
                  from_dlpack<float8_e4m3>(q, tensor));
  EXPECT_EQ(float{q.read(from_dlpack<float8_e5m2>(q, tensor))[0]}, 3);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
