// Complex numbers, against the host's <complex>.
#include <cmath>
#include <complex>
#include <limits>
#include <random>
#include <string_view>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using complex_float = std::complex<float>;
using complex_double = std::complex<double>;

/// Every pair of these parts, and of their negatives.
template <class T>
std::vector<std::complex<T>> pairs_of(std::vector<T> parts) {
  for (const T x : std::vector<T>{parts}) parts.push_back(-x);
  std::vector<std::complex<T>> all;
  for (const T x : parts) {
    for (const T y : parts) all.emplace_back(x, y);
  }
  return all;
}

/// To a few units in the last place of `size`. An infinity or a zero has its sign, if that `is_signed`.
template <class T>
bool agrees(T got, T wanted, T size, bool is_signed) {
  using limits = std::numeric_limits<T>;
  if (std::isnan(wanted) || std::isnan(got)) return std::isnan(wanted) && std::isnan(got);
  if (is_signed && std::signbit(got) != std::signbit(wanted)) return false;
  if (std::isinf(wanted) || std::isinf(got)) return std::abs(got) == std::abs(wanted);
  return std::abs(std::abs(got) - std::abs(wanted)) <=
         12 * limits::epsilon() * std::abs(size) + 8 * limits::denorm_min();
}

template <class T>
bool agrees(std::complex<T> got, std::complex<T> wanted, bool is_signed) {
  return agrees(got.real(), wanted.real(), wanted.real(), is_signed) &&
         agrees(got.imag(), wanted.imag(), wanted.imag(), is_signed);
}

template <class T>
bool is_finite(std::complex<T> z) {
  return std::isfinite(z.real()) && std::isfinite(z.imag());
}

/// One template for the host and the kernel.
template <class T, class Visit>
void for_each_function(const std::complex<T>& z, Visit visit) {
#define KJ_VISIT(name) visit(#name, std::complex<T>(std::name(z)));
  // clang-format off
  KJ_VISIT(sqrt) KJ_VISIT(exp) KJ_VISIT(log) KJ_VISIT(log10) KJ_VISIT(sin) KJ_VISIT(cos) KJ_VISIT(tan) KJ_VISIT(asin)
  KJ_VISIT(acos) KJ_VISIT(atan) KJ_VISIT(sinh) KJ_VISIT(cosh) KJ_VISIT(tanh) KJ_VISIT(asinh) KJ_VISIT(acosh)
  KJ_VISIT(atanh) KJ_VISIT(proj) KJ_VISIT(conj) KJ_VISIT(abs) KJ_VISIT(arg) KJ_VISIT(real) KJ_VISIT(imag)
  // clang-format on
#undef KJ_VISIT
}
constexpr std::size_t function_count = 22;

template <class T>
void check_functions() {
  using limits = std::numeric_limits<T>;
  const T overflows_exp = std::log(limits::max()) + T{0.25};
  auto inputs = pairs_of<T>({0,
                             4 * limits::denorm_min(),
                             limits::min(),
                             1e-20,
                             1e-4,
                             0.6,
                             0.8,
                             std::sqrt(T{0.5}),
                             1 - limits::epsilon(),
                             1,
                             1 + limits::epsilon(),
                             2,
                             11,
                             30,
                             overflows_exp,
                             1e6,
                             1e20,
                             limits::max(),
                             limits::infinity(),
                             limits::quiet_NaN()});
  std::mt19937 random{1};
  std::normal_distribution<T> normal{0, 2};
  for (int n = 0; n < 500; ++n) inputs.push_back({normal(random), normal(random)});

  const auto results = output_of<std::complex<T>>(
      inputs.size() * function_count, inputs.size(),
      [](item<1> i, span<std::complex<T>> out, span<const std::complex<T>> in) {
        int n = 0;
        for_each_function(
            in[i], [&](const char* /*name*/, const auto& result) { out[i * function_count + n++] = result; });
      },
      upload(inputs));
  auto got = results.begin();
  for (const std::complex<T> z : inputs) {
    for_each_function(z, [&](std::string_view name, std::complex<T> wanted) {
      // C leaves some signs open where an angle is unknown.
      const bool is_signed =
          is_finite(z) || !(std::isnan(z.real()) || std::isnan(z.imag()) || name == "exp" ||
                            name.starts_with("sin") || name.starts_with("cos") || name.starts_with("tan"));
      EXPECT_TRUE(agrees(*got, wanted, is_signed)) << name << z << " is " << wanted << ", not " << *got;
      ++got;
    });
  }
}

TEST(complex_numbers, have_the_hosts_functions_in_float) { check_functions<float>(); }
TEST(complex_numbers, have_the_hosts_functions_in_double) { check_functions<double>(); }

template <class T>
void check_products_and_quotients() {
  using limits = std::numeric_limits<T>;
  const auto inputs = pairs_of<T>({0, 3 * limits::denorm_min(), std::sqrt(limits::min()) / 3, 0.3, 7,
                                   limits::max() / 3, limits::infinity(), limits::quiet_NaN()});
  const std::size_t count = inputs.size();
  const auto results = output_of<std::complex<T>>(
      2 * count * count, count * count,
      [&](item<1> i, span<std::complex<T>> out, span<const std::complex<T>> in) {
        out[2 * i] = in[i / count] * in[i % count];
        out[2 * i + 1] = in[i / count] / in[i % count];
      },
      upload(inputs));
  for (std::size_t n = 0; n < count * count; ++n) {
    const std::complex<T> a = inputs[n / count];
    const std::complex<T> b = inputs[n % count];
    const std::complex<T> product = results[2 * n];
    const std::complex<T> quotient = results[2 * n + 1];
    ASSERT_TRUE(agrees(product, a * b, is_finite(a * b)) && (!is_finite(product) || product == a * b))
        << a << " * " << b << " is " << a * b << ", not " << product;
    // The host's own division of the extremes depends on its run-time library, but that of long double is
    // safe.
    const std::complex<T> wanted(std::complex<long double>{a} / std::complex<long double>{b});
    // An infinite operand gives an infinity whose other part C leaves open.
    const bool is_as_wanted =
        !is_finite(a) && std::isinf(abs(wanted))
            ? std::isinf(abs(quotient))
            : agrees(quotient, wanted, is_finite(a) && wanted.real() != 0 && wanted.imag() != 0);
    ASSERT_TRUE(is_as_wanted) << a << " / " << b << " is " << wanted << ", not " << quotient;
  }
}

TEST(complex_numbers, multiply_and_divide_extremes_in_float) { check_products_and_quotients<float>(); }
TEST(complex_numbers, multiply_and_divide_extremes_in_double) { check_products_and_quotients<double>(); }

template <class T, class Whole>
auto spellings(const std::complex<T>& z, T x, Whole n) {
  using namespace std::complex_literals;
  std::complex<T> changed = z;
  changed *= 0.1;
  changed += z;
  changed /= complex_float{1, 2};
  changed -= x;
  changed.imag(changed.real() + 1);
  const std::complex<T> built{x, 2};
  return std::vector<std::complex<T>>{changed,
                                      built * z - x / z + (x - z) * 2.0F,
                                      -z + 1.0if * x,
                                      std::polar(x, x),
                                      std::pow(z, 3),
                                      pow(z, -2),
                                      pow(z, n),
                                      pow(z, x),
                                      pow(x, z),
                                      pow(z, built),
                                      norm(z),
                                      z / z,
                                      conj(x),
                                      kj::sqrt(z),
                                      where(z == built || z != x, z, built),
                                      where(x == z, 1, z)};
}

TEST(complex_numbers, are_spelled_as_on_the_host) {
  const complex_float z{-1.5F, 0.75F};
  const auto wanted = spellings(z, 1.25F, -5);
  const auto got = output_of<complex_float>(
      wanted.size(), 1,
      [](item<1> /*i*/, span<complex_float> out, var<complex_float> given, var<float> x, var<int> n) {
        int next = 0;
        for (const auto& each : spellings(given, x, n)) out[next++] = each;
      },
      z, 1.25F, -5);
  for (std::size_t n = 0; n < wanted.size(); ++n)
    EXPECT_LE(abs(got[n] - wanted[n]), 1e-6F * abs(wanted[n])) << n;
  EXPECT_EQ(got[11], 1.0F);
}

TEST(complex_numbers, are_loaded_only_in_the_arm_that_is_taken) {
  const auto got = output_of<complex_float>(
      1, 1,
      [](item<1> i, span<complex_float> out, ptr<const complex_float> none) {
        out[i] = where(i > 0, exp(*none * *none / *none), 5);
      },
      nullptr);
  EXPECT_EQ(got[0], 5.0F);
}

TEST(complex_numbers, follow_the_textbook_under_fast_math) {
  const buffer<complex_float> values = upload<complex_float>({{1, 2}, {3, 4}, {INFINITY, INFINITY}});
  const kernel textbook{"textbook", properties{fast_math}, [](item<1> /*i*/, span<complex_float> z) {
                          z[0] = z[0] * z[1] / z[0];
                          z[2] *= complex_float{1, 0};
                        }};
  shared_queue().launch(textbook, 1, values);
  const auto got = shared_queue().read(values);
  EXPECT_LT(abs(got[0] - got[1]), 1e-5F);
  EXPECT_TRUE(std::isnan(got[2].real()));
}

TEST(complex_numbers, go_into_array_expressions_and_reductions) {
  queue& q = shared_queue();
  const auto host = tabulate(5000, [](int n) { return complex_float(n % 7 - 3, n % 5); });
  const buffer<complex_float> z = upload(host);
  const buffer<float> sizes = zeros<float>(host.size());
  const buffer<complex_double> wide = zeros<complex_double>(host.size());

  q.assign(sizes, norm(z) + real(z * complex_float{0, 1}));
  EXPECT_EQ(q.read(sizes), tabulate(5000, [&](int n) { return norm(host[n]) - host[n].imag(); }));
  q.assign(wide, where(z != 0, conj(z) * 0.1, polar(sizes + 2, 0)));
  EXPECT_EQ(q.read(wide),
            tabulate(5000, [&](int n) { return host[n] != 0.0F ? conj(complex_double{host[n]}) * 0.1 : 2; }));

  EXPECT_EQ(q.reduce(z, plus{}).get(), std::accumulate(host.begin(), host.end(), complex_float{}));
  EXPECT_EQ(q.reduce(z.subspan(0, 0), multiplies{}).get(), 1.0F);
  q.exclusive_scan(wide.subspan(0, 3), sizes.subspan(0, 3), plus{});
  EXPECT_EQ(q.read(wide.subspan(0, 3)), (std::vector<complex_double>{0, 9, 13}));

  const auto products = output_of<complex_float>(
      4, nd_range{4, 4},
      [](nd_item<1> it, span<complex_float> out, span<const complex_float> in) {
        out[it] = reduce_over_group(it.get_group(), in[it], multiplies{});
      },
      z);
  EXPECT_EQ(products, std::vector(4, host[0] * host[1] * host[2] * host[3]));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
