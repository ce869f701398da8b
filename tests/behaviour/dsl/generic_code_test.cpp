// Templates and structs that serve both the host and a kernel.
#include <array>
#include <cmath>
#include <complex>

#include "tests/support/kernels.hpp"

namespace maths {

template <class T>
struct vec3 {
  T x, y, z;

  vec3() = default;
  vec3(T a, T b, T c) : x(a), y(b), z(c) {}
  explicit vec3(T all) : vec3(all, all, all) {}

  vec3 operator+(const vec3& o) const { return {x + o.x, y + o.y, z + o.z}; }
  vec3 operator-() const { return {-x, -y, -z}; }
  vec3& operator-=(const vec3& o) { return *this = *this + -o; }
  [[nodiscard]] T length() const { return std::sqrt(x * x + y * y + z * z); }
  bool operator==(const vec3&) const = default;
};
template <class T>
vec3<T> operator*(T s, const vec3<T>& v) {
  return {s * v.x, s * v.y, s * v.z};
}
template <class T>
vec3<T>& operator*=(vec3<T>& v, T s) {
  return v = s * v;
}
KJ_STRUCT_TEMPLATE(vec3, x, y, z)

/// An aggregate, with an array, whose product does not commute.
template <class T, int N>
struct matrix {
  T at[N][N];

  friend matrix operator*(const matrix& a, const matrix& b) {
    matrix product{};
    for (int n = 0; n < N * N * N; ++n)
      product.at[n / N / N][n / N % N] += a.at[n / N / N][n % N] * b.at[n % N][n / N % N];
    return product;
  }
  bool operator==(const matrix&) const = default;
};
KJ_STRUCT_TEMPLATE(matrix, at)

/// A number converts to it.
template <class T>
struct dual {
  dual(T x = 0, T dx = 0) : value(x), slope(dx) {}
  friend dual operator+(const dual& a, const dual& b) { return {a.value + b.value, a.slope + b.slope}; }
  friend dual operator*(const dual& a, const dual& b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
  dual& operator*=(const dual& other) { return *this = *this * other; }

  T value, slope;
};
KJ_STRUCT_TEMPLATE(dual, value, slope)

/// With no default constructor.
template <class T>
struct body {
  body(const vec3<T>& where, T weight) : position(where), masses{weight, weight} {}
  void move(const vec3<T>& step) {
    position = position + step;
    ++moves;
  }

  vec3<T> position;
  std::array<T, 2> masses;
  kj::like_t<T, short> moves = 10;
};
KJ_STRUCT_TEMPLATE(body, position, masses, moves)

struct interval {
  KJ_DEFINE_STRUCT(
      interval, ((float, low), (double, high), (int, widened, 5)),
      interval(auto a, auto b) : low(kj::min(a, b)), high(kj::max(a, b)) {} [[nodiscard]] auto width() const {
        return high - low;
      } void widen(auto by) {
        high += by, ++widened;
      } friend interval operator-(const interval& x) { return {-x.low, -x.high}; })
};

struct angle {
  explicit angle(int degrees = 90) : turns(degrees / 360.0) {}
  angle(int degrees, int minutes) : turns((degrees + minutes / 60.0) / 360) {}
  [[nodiscard]] double degrees() const { return turns * 360; }

  double turns;
  char unit = 'd';
};
KJ_STRUCT(angle, turns, unit)

}  // namespace maths

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using maths::body;
using maths::interval;
using point = maths::vec3<float>;

static_assert(floating_point<var<half>> && floating_point<const constant<double>&> &&
              !floating_point<var<int>>);
static_assert(integral<item<1>> && is_unsigned_v<var<unsigned>> && is_signed_v<half> &&
              !is_arithmetic_v<ptr<int>>);
static_assert(is_complex_v<var<std::complex<float>>> && is_traced_v<maths::vec3<var<float>>> &&
              !is_traced_v<point>);
static_assert(std::is_same_v<host_t<maths::vec3<var<float>>>, point> &&
              std::is_same_v<like_t<float, int>, int>);

template <class T>
std::vector<T> many_functions(T x, T y) {
  like_t<T, int> exponent = 0;
  T whole = 0;
  const T fraction = frexp(x, &exponent) + modf(y, &whole);
  return {sqrt(fabs(x)),
          rsqrt(y * y),
          pow(y, 2),
          fmax(x, NAN),
          copysign(1, min(T{0}, -T{0})),
          clamp(x, -1, y),
          hypot(x, y, 1),
          abs(x),
          fma(x, y, x),
          ldexp(fraction, exponent) + whole,
          fast::divide(x, 2),
          sqrtf(4),
          cast<T>(cast<std::int8_t>(x * 100)),
          cast<T>(cast<int>(x * NAN)),
          cast<T>(lround(y)),
          where(isnormal(x) && signbit(x), y, 3),
          where(isnan(maximum{}(x, NAN)), x, y),
          norm(x) + arg(x),
          cast<T>(popcount(exponent - 9) + countl_zero(cast<short>(y)) + countr_zero(exponent)),
          cast<T>(mul_hi(reverse_bits(exponent), -77)),
          cast<T>(bit_cast<std::uint32_t>(cast<float>(x)) >> 20)};
}

TEST(host_numbers, get_what_a_kernel_gets) {
  static_assert(std::is_same_v<decltype(kj::sqrt(4.0F)), float> &&
                std::is_same_v<decltype(kj::sqrt(4)), double> &&
                std::is_same_v<decltype(kj::exp(half{})), half> &&
                std::is_same_v<decltype(kj::sin(1.0L)), long double>);
  static_assert(kj::max(1, 2L) == 2 && kj::cast<std::uint8_t>(300.0) == 255);
  const std::vector<double> wanted = many_functions(-6.5, 2.75);
  const auto got = output_of<double>(
      wanted.size(), 1,
      [](item<1> /*i*/, span<double> out, var<double> x, var<double> y) {
        int next = 0;
        for (const auto& each : many_functions(x, y)) out[next++] = each;
      },
      -6.5, 2.75);
  for (std::size_t n = 0; n < wanted.size(); ++n) EXPECT_DOUBLE_EQ(got[n], wanted[n]) << n;
}

TEST(host_numbers, leave_the_standards_functions_first) {
  using namespace std;  // NOLINT(google-build-using-namespace)
  using kerjit::min, kerjit::sqrt, std::min, std::sqrt;
  EXPECT_TRUE(std::isnan(min(NAN, 1.0F)));
  EXPECT_EQ(kj::min(NAN, 1.0F), 1);
  EXPECT_EQ(sqrt(9), 3);
}

template <class T>
T collatz_steps(T n) {
  T steps = 0;
  $while (n != 1) {
    $if (n % 2 == 0) {
      n /= 2;
    } else {
      n = 3 * n + 1;
    }
    ++steps;
  }
  $for (T k = 0, k < 3, ++k) steps += 100;
  $do_while(steps < 0) steps += 1000;
  return steps;
}

TEST(host_numbers, take_branches_and_loops_outside_a_kernel) {
  const auto wanted = tabulate(30, [](int n) { return collatz_steps(n + 1); });
  EXPECT_EQ(wanted[26], 1411);
  EXPECT_EQ(
      output_of<int>(30, 30, [](item<1> i, span<int> out) { out[i] = collatz_steps(cast<int>(i + 1)); }),
      wanted);
  KJ_EXPECT_ERROR(invalid, "outside a kernel", $while (true) $if (true) $break);
  KJ_EXPECT_ERROR(invalid, "native break", $while (true) $if (true) break);
}

TEST(struct_templates, keep_their_methods_and_operators) {
  const point gravity{0, 0, -8};
  const buffer<point> in = upload<point>({{3, 4, 0}, {0, 0, 0}});
  const auto got = output_of<point>(
      4, 2,
      [&](item<1> i, span<point> out, span<const point> v, constant<float> dt) {
        auto moved = 2.0F * v[i] + dt * gravity;
        moved -= gravity;
        $if (v[i].length() > 1) moved *= 10.0F;
        out[i] = moved;
        out[i] -= var<point>{1, 1, dt};
        out[2 + i] = where(i == 0, -v[i], $cond(i == 1, maths::vec3<var<float>>(i + 6), gravity));
      },
      in, 0.5F);
  EXPECT_EQ(got, (std::vector<point>{{59, 79, 39.5}, {-1, -1, 3.5}, {-3, -4, 0}, {7, 7, 7}}));

  queue& q = shared_queue();
  q.assign(in, 2.0F * in + elementwise([](const auto& v) { return v.length() * -v; }, in));
  EXPECT_EQ(q.reduce(in, plus{}).get(), point(-9, -12, 0));
}

TEST(struct_templates, convert_numbers_as_on_the_host) {
  using dual = maths::dual<float>;
  const auto polynomial = [](auto x) {
    x = 3 * x * x + 0.5;
    return x *= 2;
  };
  const auto got = run_once<dual>(2, [&](span<dual> out) {
    out[0] = polynomial(var<dual>{5, 1});
    out[1] = 7.0F;
  });
  EXPECT_EQ(std::tuple(got[0].value, got[0].slope, got[1].value), std::tuple(151, 60, 7));
  EXPECT_EQ(polynomial(dual{5, 1}).slope, 60);
}

TEST(struct_templates, nest_and_need_no_default_constructor) {
  const buffer<body<float>> bodies = upload<body<float>>({{{1, 2, 3}, 4}, {{0, 0, 0}, 0}});
  const kernel step{"step", [](item<1> /*i*/, span<body<float>> all) {
                      all[0].move({1, 1, 1});
                      all[1] = {point{7, 8, 9}, all[0].masses[1] * 2};
                    }};
  shared_queue().launch(step, 1, bodies);
  const auto got = shared_queue().read(bodies);
  EXPECT_EQ(std::tuple(got[0].position, got[0].masses[0], got[0].moves), std::tuple(point(2, 3, 4), 4, 11));
  EXPECT_EQ(std::tuple(got[1].position, got[1].masses[1], got[1].moves), std::tuple(point(7, 8, 9), 8, 10));
}

TEST(struct_templates, are_multiplied_in_the_order_of_their_items) {
  using matrix = maths::matrix<unsigned, 2>;
  const auto factors = tabulate(32, [](int n) { return matrix{{{n + 1U, 1}, {1, 0}}}; });
  const auto got = output_of<matrix>(
      32, nd_range{32, 32},
      [](nd_item<1> it, span<matrix> out, span<const matrix> in) {
        out[it] = reduce_over_group(it.get_sub_group(), in[it], multiplies{});
      },
      upload(factors));
  EXPECT_EQ(got,
            std::vector(32, std::accumulate(factors.begin() + 1, factors.end(), factors[0], multiplies{})));
}

TEST(defined_structs, keep_their_constructors_and_methods) {
  const buffer<interval> all = upload<interval>({{3, 1}, {0, 0}});
  const kernel change{"change", [](item<1> /*i*/, span<interval> x) {
                        x[1] = -var<interval>{x[0].width(), 10};
                        x[0].widen(0.5);
                      }};
  shared_queue().launch(change, 1, all);
  const auto got = shared_queue().read(all);
  EXPECT_EQ(std::tuple(got[0].low, got[0].width(), got[0].widened), std::tuple(1, 2.5, 6));
  EXPECT_EQ(std::tuple(got[1].low, got[1].high, got[1].widened), std::tuple(-10, -2, 5));
}

TEST(described_structs, may_have_constructors_for_the_host) {
  const auto got = run_once<maths::angle>(2, [](span<maths::angle> out) {
    out[0] = var<maths::angle>{};
    out[1] = {22, 30};
    out[1].turns *= 2;
  });
  EXPECT_EQ(std::tuple(got[0].degrees(), got[0].unit, got[1].degrees()), std::tuple(90, 'd', 45));
}

TEST(generic_code, a_reducer_adds_structs_by_their_own_operator) {
  const kernel add{"add", [](item<1> i, span<const point> p, reducer<point> sum) { sum += p[i]; }};
  const buffer<point> points = upload(std::vector(300, point{1, 2, 3}));
  shared_queue().assign(points, point{0, 0, -4} + points);
  const buffer<point> total{shared_queue(), 1};
  shared_queue().launch(add, 300, points, total);
  EXPECT_EQ(shared_queue().read(total)[0], (point{300, 600, -300}));
}

TEST(generic_code, an_array_is_taken_apart_as_on_the_host) {
  using triple = std::array<int, 3>;
  const auto rotated = [](const std::array<var<int>, 3>& a) { return std::array{a[1], a[2], a[0]}; };
  const auto got = output_of<triple>(
      2, range{1},
      [&](item<1>, span<triple> out, var<triple> given) {
        auto [a, b, c] = given;
        a += 10;
        auto& [x, y, z] = out[0];
        x = a, y = b * c, z = std::get<0>(given);
        out[1] = rotated(given);
        get<2>(out[1]) += 100;
      },
      triple{1, 2, 3});
  EXPECT_EQ(got, (std::vector<triple>{{11, 6, 1}, {2, 3, 101}}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
