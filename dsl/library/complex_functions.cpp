// The transcendental functions of <complex>, with the special values of C's Annex G. The sign of a zero says
// on which side of a branch cut it lies. The inverse functions use the identities of W. Kahan's "Branch Cuts
// for Complex Elementary Functions", which cancel nothing.
#include <kerjit/dsl/complex.hpp>

#include <limits>
#include <numbers>

namespace kerjit::detail {
namespace {

template <class T>
struct pieces {
  using part = var<T>;
  using number = var<std::complex<T>>;
  using limits = std::numeric_limits<T>;
  static constexpr T infinity = limits::infinity();
  static constexpr T nan = limits::quiet_NaN();
  static constexpr T ln2 = std::numbers::ln2_v<T>;
  static constexpr T right_angle = std::numbers::pi_v<T> / 2;
  static constexpr T half = 0.5;
  /// The exponential of anything less is finite.
  static constexpr T largest_exponent = (limits::max_exponent - 1) * ln2;

  static number times_i(const number& z) { return {-z.imag(), z.real()}; }
  static number over_i(const number& z) { return {z.imag(), -z.real()}; }

  /// Whether 1 still counts beside it.
  static var<bool> is_near(const number& z) {
    return (fabs(z.real()) < 1 / limits::epsilon()) & (fabs(z.imag()) < 1 / limits::epsilon());
  }

  /// `z * e^x * factor`, finite wherever the result is.
  static number times_exp(const number& z, const part& x, T factor) {
    const var<bool> is_large = x > largest_exponent;
    const part step = exp(where(is_large, x / 4, x));
    const number once = z * (step * factor);
    return where(is_large, once * step * step * step, once);
  }

  /// A power of two whose square brings z away from overflow and from subnormal numbers, and its logarithm.
  struct scale {
    explicit scale(const number& z) {
      const part larger = max(fabs(z.real()), fabs(z.imag()));
      const auto choose = [&](T down, T up, T neither) {
        return where(larger > limits::max() / 4, down, where(larger < limits::min() * 4, up, neither));
      };
      root = choose(half, 0x1p30, 1);
      inverse_root = choose(2, 0x1p-30, 1);
      logarithm = choose(-2 * ln2, 60 * ln2, 0);
    }
    part root, inverse_root, logarithm;
  };

  /// |z|^2 - 1 near the unit circle, from exact differences and the squares' own rounding errors.
  static part norm_less_one(const number& z) {
    const part larger = max(fabs(z.real()), fabs(z.imag()));
    const part smaller = min(fabs(z.real()), fabs(z.imag()));
    const part first = larger * larger;
    const part second = smaller * smaller;
    const part share = where(second < half / 2, T{0}, half);
    return ((first - (1 - share)) + (second - share)) +
           (fma(larger, larger, -first) + fma(smaller, smaller, -second));
  }

  static part log_of_size(const number& z) {
    const scale by{z};
    const part size = abs(z * (by.root * by.root));
    return where((size > T{0.75}) & (size < T{1.5}), log1p(norm_less_one(z)) / 2, log(size) - by.logarithm);
  }

  /// sinh, or with `is_even` cosh.
  static number hyperbolic(const number& z, bool is_even) {
    const part x = z.real();
    const part y = z.imag();
    const part sign = copysign(T{1}, x);
    const number turn = is_even ? number{cos(y), sign * sin(y)} : number{sign * cos(y), sin(y)};
    const part odd = sinh(fabs(x));
    const part even = cosh(x);
    const number regular =
        where(fabs(x) > largest_exponent, times_exp(turn, fabs(x), half),
              number{turn.real() * (is_even ? even : odd), turn.imag() * (is_even ? odd : even)});
    // A factor of 0 wins over NaN, and an infinite size over an unknown angle.
    const part re = where(
        isinf(x) & !isfinite(y), infinity,
        is_even ? regular.real() : where(x == 0, where(isfinite(y), regular.real(), x), regular.real()));
    const part im = where(y == 0, turn.imag(),
                          is_even ? where((x == 0) & !isfinite(y), x, regular.imag()) : regular.imag());
    return {re, im};
  }

  /// asin, or with `is_cosine` acos. Their imaginary parts differ only in sign.
  static number inverse_circular(const number& z, bool is_cosine) {
    const part x = z.real();
    const part y = z.imag();
    const number below = sqrt(1 - z);
    const number above = sqrt(1 + z);
    const number near{is_cosine ? 2 * atan2(below.real(), above.real())
                                : atan2(x, below.real() * above.real() - below.imag() * above.imag()),
                      asinh(below.real() * above.imag() - below.imag() * above.real())};
    const number far{is_cosine ? atan2(fabs(y), x) : atan2(x, fabs(y)), log_of_size(z) + ln2};
    const number result = where(is_near(z), near, far);
    return {where(x == 0, is_cosine ? part{right_angle} : x, result.real()),
            copysign(result.imag(), is_cosine ? -y : y)};
  }
};

}  // namespace

#define KJ_DEFINE(name) \
  template <class T>    \
  auto complex_functions<T>::name(const number& z) -> number

KJ_DEFINE(sqrt) {
  using p = pieces<T>;
  const typename p::scale by{z};
  const number scaled = z * (by.root * by.root);
  const var<T> larger = kerjit::sqrt((fabs(scaled.real()) + abs(scaled)) / 2) * by.inverse_root;
  const var<T> smaller = where(larger == 0, larger, fabs(z.imag()) / (2 * larger));
  const var<bool> is_left = z.real() < 0;
  return where(isinf(z.imag()), number{p::infinity, z.imag()},
               number{where(is_left, smaller, larger), copysign(where(is_left, larger, smaller), z.imag())});
}

KJ_DEFINE(exp) {
  using p = pieces<T>;
  const var<T> x = z.real();
  const var<T> y = z.imag();
  const number regular = p::times_exp({kerjit::cos(y), kerjit::sin(y)}, x, 1);
  return where(isinf(x) & !isfinite(y), where(x > 0, number{x, p::nan}, number{0, copysign(T{0}, y)}),
               number{regular.real(), where(y == 0, y, regular.imag())});
}

KJ_DEFINE(tanh) {
  using p = pieces<T>;
  const var<T> x = z.real();
  const var<T> y = z.imag();
  const var<T> tangent = kerjit::tan(y);
  const var<T> secant_squared = 1 + tangent * tangent;
  const var<T> odd = kerjit::sinh(x);
  const number near =
      number{secant_squared * kerjit::sqrt(1 + odd * odd) * odd, tangent} / (1 + secant_squared * odd * odd);
  const var<T> fading = 4 * tangent / secant_squared * kerjit::exp(-2 * fabs(x));
  const number far{copysign(T{1}, x), where(isinf(x) & !isfinite(y), copysign(T{0}, y), fading)};
  const number result = where(fabs(x) > T{p::limits::digits} / 2, far, near);
  return {where(x == 0, x, where(isinf(x) | isfinite(y), result.real(), p::nan)),
          where(y == 0, y, result.imag())};
}

KJ_DEFINE(atanh) {
  using p = pieces<T>;
  const var<T> x = fabs(z.real());
  const var<T> y = fabs(z.imag());
  // Beside the pole, the square of y may underflow.
  const number near{where((x == 1) & (y < p::limits::epsilon()), (p::ln2 - kerjit::log(y)) / 2,
                          log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4),
                    atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
  const var<T> half_size = hypot(x / 2, y / 2);
  const number far{where(isinf(half_size) | (x == 0), T{0}, x / 4 / half_size / half_size),
                   where(isnan(y) | isnan(half_size), p::nan, p::right_angle)};
  const number result = where(p::is_near(z), near, far);
  return {copysign(result.real(), z.real()), copysign(result.imag(), z.imag())};
}

KJ_DEFINE(acosh) {
  const number turned = acos(z);
  return {fabs(turned.imag()), copysign(turned.real(), z.imag())};
}

KJ_DEFINE(proj) {
  return where(isinf(z.real()) | isinf(z.imag()), number{pieces<T>::infinity, copysign(T{0}, z.imag())}, z);
}

// clang-format off
KJ_DEFINE(log) { return {pieces<T>::log_of_size(z), arg(z)}; }
KJ_DEFINE(log10) { return log(z) * std::numbers::log10e_v<T>; }
KJ_DEFINE(sinh) { return pieces<T>::hyperbolic(z, false); }
KJ_DEFINE(cosh) { return pieces<T>::hyperbolic(z, true); }
KJ_DEFINE(asin) { return pieces<T>::inverse_circular(z, false); }
KJ_DEFINE(acos) { return pieces<T>::inverse_circular(z, true); }
KJ_DEFINE(cos) { return cosh(pieces<T>::times_i(z)); }
KJ_DEFINE(sin) { return pieces<T>::over_i(sinh(pieces<T>::times_i(z))); }
KJ_DEFINE(tan) { return pieces<T>::over_i(tanh(pieces<T>::times_i(z))); }
KJ_DEFINE(atan) { return pieces<T>::over_i(atanh(pieces<T>::times_i(z))); }
KJ_DEFINE(asinh) { return pieces<T>::over_i(asin(pieces<T>::times_i(z))); }
// clang-format on

#undef KJ_DEFINE

template <class T>
auto complex_functions<T>::polar(const var<T>& radius, const var<T>& angle) -> number {
  return {radius * kerjit::cos(angle), radius * kerjit::sin(angle)};
}

template <class T>
auto complex_functions<T>::pow(const number& a, const number& b) -> number {
  return exp(b * log(a));
}

template <class T>
auto complex_functions<T>::pow(const number& a, const var<T>& b) -> number {
  const number scaled = log(a) * b;
  return where((a.imag() == 0) & (a.real() > 0), number{kerjit::pow(a.real(), b)},
               polar(kerjit::exp(scaled.real()), scaled.imag()));
}

template <class T>
auto complex_functions<T>::pow(const var<T>& a, const number& b) -> number {
  return where(a > 0, polar(kerjit::pow(a, b.real()), b.imag() * kerjit::log(a)), pow(number{a}, b));
}

template struct complex_functions<float>;
template struct complex_functions<double>;

}  // namespace kerjit::detail
