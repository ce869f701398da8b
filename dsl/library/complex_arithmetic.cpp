// + - * / and whole powers of complex numbers, with the infinities of C's Annex G.
//
// Rare cases are arms of `where`, not statements, so an operand is still loaded only if its result is needed.
#include <kerjit/dsl/bits.hpp>
#include <kerjit/dsl/complex.hpp>

#include <limits>
#include <utility>

namespace kerjit::detail {
namespace {

/// Under `fast_math`, as under a C++ compiler's option of that name, the textbook's formulas serve.
template <class T>
struct formulas {
  using part = var<T>;
  using number = var<std::complex<T>>;
  static constexpr T infinity = std::numeric_limits<T>::infinity();

  static var<bool> is_infinite(const number& z) { return isinf(z.real()) | isinf(z.imag()); }
  static var<bool> is_finite(const number& z) { return isfinite(z.real()) & isfinite(z.imag()); }
  static var<bool> is_zero(const number& z) { return (z.real() == 0) & (z.imag() == 0); }
  static var<bool> is_lost(const number& z) { return isnan(z.real()) & isnan(z.imag()); }

  static number product(const number& a, const number& b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

  /// Without NaN, and if it is infinite, a finite number that points the same way.
  static number direction(const number& z) {
    const var<bool> shrinks = is_infinite(z);
    const auto of = [&](const part& x) {
      return where(shrinks | isnan(x), copysign(cast<T>(isinf(x)), x), x);
    };
    return {of(z.real()), of(z.imag())};
  }

  /// `a * b + c * d`, good to the last bits however much cancels. So z / z is exactly 1.
  static part sum_of_products(const part& a, const part& b, const part& c, const part& d) {
    const part rounded = c * d;
    return fma(a, b, rounded) - fma(-c, d, rounded);
  }

  /// Whether the products of such numbers neither overflow nor underflow.
  static var<bool> is_moderate(const number& z) {
    constexpr T bound = sizeof(T) == 4 ? 0x1p60 : 0x1p500;
    const auto of = [&](const part& x) { return (fabs(x) < bound) & ((fabs(x) > 1 / bound) | (x == 0)); };
    return of(z.real()) & of(z.imag());
  }

  static number moderate_quotient(const number& a, const number& b) {
    const part size = sum_of_products(b.real(), b.real(), b.imag(), b.imag());
    return {sum_of_products(a.real(), b.real(), a.imag(), b.imag()) / size,
            sum_of_products(a.imag(), b.real(), -a.real(), b.imag()) / size};
  }

  /// A finite number with an exponent of its own, which cannot run out.
  struct unbounded {
    part fraction;
    var<int> exponent;

    static unbounded of(const part& x) {
      unbounded made;
      made.fraction = composite<T>::frexp(x, made.exponent);
      made.exponent = where(x == 0, -100'000, made.exponent);
      return made;
    }
    unbounded operator-() const { return {-fraction, exponent}; }
    part operator/(const unbounded& other) const {
      return ldexp(fraction / other.fraction, exponent - other.exponent);
    }
  };

  static unbounded sum_of_products(const unbounded& a, const unbounded& b, const unbounded& c,
                                   const unbounded& d) {
    using bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    using limits = std::numeric_limits<T>;
    const var<int> exponent = max(a.exponent + b.exponent, c.exponent + d.exponent);
    const auto aligned = [&](const unbounded& x, const unbounded& y) {
      // A product further below the other than this cannot change their sum.
      const var<bits> shift = max(x.exponent + y.exponent - exponent, -3 * limits::digits);
      return x.fraction * bit_cast<T>((shift + (limits::max_exponent - 1)) << (limits::digits - 1));
    };
    return {sum_of_products(aligned(a, b), b.fraction, aligned(c, d), d.fraction), exponent};
  }

  static number finite_quotient(const number& x, const number& y) {
    const auto a = unbounded::of(x.real());
    const auto b = unbounded::of(x.imag());
    const auto c = unbounded::of(y.real());
    const auto d = unbounded::of(y.imag());
    const unbounded size = sum_of_products(c, c, d, d);
    return {sum_of_products(a, c, b, d) / size, sum_of_products(b, c, -a, d) / size};
  }

  /// With an infinity, a NaN or a divisor of 0.
  static number special_quotient(const number& a, const number& b) {
    constexpr T nan = std::numeric_limits<T>::quiet_NaN();
    const number way = product(direction(a), conj(direction(b)));
    const number vanishing{copysign(T{0}, way.real()), copysign(T{0}, way.imag())};
    return where(is_zero(b), a * copysign(infinity, b.real()),
                 where(is_infinite(a) & is_finite(b), way * infinity,
                       where(is_finite(a) & is_infinite(b), vanishing, number{nan, nan})));
  }
};

}  // namespace

#define KJ_DEFINE(name, A, B) \
  template <class T>          \
  auto complex_arithmetic<T>::name(const A& a, const B& b) -> number

// clang-format off
KJ_DEFINE(add, number, number) { return {a.real() + b.real(), a.imag() + b.imag()}; }
KJ_DEFINE(add, number, var<T>) { return {a.real() + b, a.imag()}; }
KJ_DEFINE(add, var<T>, number) { return add(b, a); }
KJ_DEFINE(subtract, number, number) { return {a.real() - b.real(), a.imag() - b.imag()}; }
KJ_DEFINE(subtract, number, var<T>) { return {a.real() - b, a.imag()}; }
KJ_DEFINE(subtract, var<T>, number) { return {a - b.real(), -b.imag()}; }
KJ_DEFINE(multiply, number, var<T>) { return {a.real() * b, a.imag() * b}; }
KJ_DEFINE(multiply, var<T>, number) { return multiply(b, a); }
KJ_DEFINE(divide, number, var<T>) { return {a.real() / b, a.imag() / b}; }
KJ_DEFINE(divide, var<T>, number) { return divide(number{a}, b); }
// clang-format on

KJ_DEFINE(multiply, number, number) {
  using f = formulas<T>;
  if (has_fast_math()) return f::product(a, b);
  // Each product has a second use, so none is fused: a * b has the bits of b * a, and those of the host's.
  const var<T> ac = a.real() * b.real();
  const var<T> bd = a.imag() * b.imag();
  const var<T> ad = a.real() * b.imag();
  const var<T> bc = a.imag() * b.real();
  const number plain{ac - bd, ad + bc};
  const var<bool> is_infinite =
      f::is_infinite(a) | f::is_infinite(b) | f::is_infinite({ac, bd}) | f::is_infinite({ad, bc});
  const var<T> size = where(is_infinite, f::infinity, std::numeric_limits<T>::quiet_NaN());
  return where(f::is_lost(plain), f::product(f::direction(a), f::direction(b)) * size, plain);
}

KJ_DEFINE(divide, number, number) {
  using f = formulas<T>;
  if (has_fast_math()) return f::product(a, conj(b)) / norm(b);
  const var<bool> has_divisor = !f::is_zero(b);
  return where(f::is_moderate(a) & f::is_moderate(b) & has_divisor, f::moderate_quotient(a, b),
               where(f::is_finite(a) & f::is_finite(b) & has_divisor, f::finite_quotient(a, b),
                     f::special_quotient(a, b)));
}

#undef KJ_DEFINE

template <class T>
var<bool> complex_arithmetic<T>::equal(const number& a, const number& b) {
  return (a.real() == b.real()) & (a.imag() == b.imag());
}

template <class T>
auto complex_arithmetic<T>::power(const number& z, std::int64_t exponent) -> number {
  std::uint64_t left = exponent < 0 ? -static_cast<std::uint64_t>(exponent) : exponent;
  number square = z;
  number result = left % 2 == 1 ? z : number{1};
  for (bool is_one = left % 2 == 0; (left /= 2) != 0;) {
    square *= square;
    if (left % 2 == 1) result = std::exchange(is_one, false) ? square : result * square;
  }
  return exponent < 0 ? T{1} / result : result;
}

template <class T>
auto complex_arithmetic<T>::power(const number& z, const var<std::int64_t>& exponent) -> number {
  var<std::uint64_t> left = where(exponent < 0, -cast<std::uint64_t>(exponent), exponent);
  number square = z;
  number result = where(left % 2 == 1, z, 1);
  var<bool> is_one = left % 2 == 0;
  KJ_WHILE (left > 1) {
    left /= 2;
    square *= square;
    KJ_IF (left % 2 == 1) {
      result = where(is_one, square, result * square);
      is_one = false;
    }
  }
  return where(exponent < 0, T{1} / result, result);
}

template struct complex_arithmetic<float>;
template struct complex_arithmetic<double>;

}  // namespace kerjit::detail
