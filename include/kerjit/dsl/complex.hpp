// std::complex<float> and <double> in a kernel, with the operators and functions of <complex>.
//
// This does not include <complex>: only a program that names the type needs that, and it has it already.
#pragma once

#include <kerjit/dsl/math.hpp>
#include <kerjit/dsl/traits.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit::detail {

template <class V>
concept complex_operand = is_complex<host<V>>;

}  // namespace kerjit::detail

// The standard provides for the specialisation, and the macros take names and symbols.
// NOLINTBEGIN(cert-dcl58-cpp,bugprone-macro-parentheses)

/// What a template over `std::complex<T>` gets for a traced T, and the base of `var<std::complex<T>>`.
template <kerjit::detail::complex_part T>
class std::complex<kerjit::var<T>> {
  using site = kerjit::detail::site;

 public:
  using value_type = kerjit::var<T>;
  using kj_host_type = std::complex<T>;
  static constexpr bool kj_has_methods = true;

  complex() = default;
  complex(const complex& other, site where = KJ_HERE)
      : real_{other.real_, where}, imag_{other.imag_, where} {}
  template <kerjit::scalar_operand Real = T, kerjit::scalar_operand Imag = T>
  complex(const Real& re, const Imag& im = Imag{}, site where = KJ_HERE)
      : real_{re, where}, imag_{im, where} {}
  template <kerjit::detail::complex_operand Other>
  complex(const Other& other, site where = KJ_HERE) : complex{other.real(), other.imag(), where} {}
  explicit complex(const kerjit::detail::initializer& from) : real_{from}, imag_{from.at(sizeof(T))} {}
  complex& operator=(const complex&) & = default;

  [[nodiscard]] value_type real() const { return real_; }
  [[nodiscard]] value_type imag() const { return imag_; }
  void real(const value_type& x) { real_ = x; }
  void imag(const value_type& x) { imag_ = x; }

  // As on the host, a real operand is converted to T first.
#define KJ_COMPLEX_ASSIGNMENT(symbol)                                                \
  complex& operator symbol##=(value_type x)& { return *this = kj_value() symbol x; } \
  template <kerjit::detail::complex_operand Other>                                   \
  complex& operator symbol##=(Other z)& {                                            \
    return *this = kj_value() symbol z;                                              \
  }
  // clang-format off
  KJ_COMPLEX_ASSIGNMENT(+) KJ_COMPLEX_ASSIGNMENT(-) KJ_COMPLEX_ASSIGNMENT(*) KJ_COMPLEX_ASSIGNMENT(/)
#undef KJ_COMPLEX_ASSIGNMENT

  // In place of the standard's, which give a host bool.
#define KJ_COMPLEX_COMPARISON(symbol)                                                                               \
  friend kerjit::var<bool> operator symbol(const complex& a, const complex& b) { return a.kj_value() symbol b; }    \
  friend kerjit::var<bool> operator symbol(const complex& a, const value_type& b) { return a.kj_value() symbol b; } \
  friend kerjit::var<bool> operator symbol(const value_type& a, const complex& b) { return a symbol b.kj_value(); }
  KJ_COMPLEX_COMPARISON(==) KJ_COMPLEX_COMPARISON(!=)
#undef KJ_COMPLEX_COMPARISON

  template <class Visit, class... Numbers>
          // clang-format on
          static void kj_zip(Visit visit, Numbers&... numbers) {
    visit(numbers.real_...);
    visit(numbers.imag_...);
  }

 protected:
  [[nodiscard]] kerjit::detail::handle kj_start() const {
    return kerjit::detail::address_of(real_.node, true);
  }

 private:
  /// For a var, kerjit's operators are a closer match than the standard's.
  [[nodiscard]] kerjit::var<kj_host_type> kj_value() const { return *this; }

  value_type real_;
  value_type imag_;
};

namespace kerjit {

/// Converts from and to either precision. Beside a real number it computes in the wider of the two types.
template <detail::complex_part T>
class var<std::complex<T>> : public std::complex<var<T>> {
  using parts = std::complex<var<T>>;

 public:
  using parts::parts;
  var() = default;
  var(const var& other, detail::site where = KJ_HERE) : parts{other, where} {}
  var(const parts& other, detail::site where = KJ_HERE) : parts{other, where} {}

  var& operator=(var other) & {
    parts::operator=(other);
    return *this;
  }

  /// Only a number that lies in memory has an address.
  ptr<std::complex<T>> operator&() & { return ptr<std::complex<T>>{this->kj_start()}; }
  ptr<const std::complex<T>> operator&() const& { return ptr<const std::complex<T>>{this->kj_start()}; }
};

template <traced V>
  requires detail::complex_operand<V>
inline constexpr bool has_elements<V> = true;

namespace detail {

/// In the library, for float and double. A real operand is not a complex one with an imaginary part of 0:
/// they differ for infinities and in the sign of zero.
template <class T>
struct complex_arithmetic {
  using number = var<std::complex<T>>;

  // clang-format off
#define KJ_MIXED(name) static number name(const number& a, const number& b); \
  static number name(const number& a, const var<T>& b); static number name(const var<T>& a, const number& b);
  KJ_MIXED(add) KJ_MIXED(subtract) KJ_MIXED(multiply) KJ_MIXED(divide)
  static var<bool> equal(const number& a, const number& b);
  // clang-format on
  static number power(const number& z, std::int64_t exponent);
  static number power(const number& z, const var<std::int64_t>& exponent);
};

// clang-format off
#define KJ_EACH_COMPLEX_FUNCTION(apply) \
  apply(sqrt) apply(exp) apply(log) apply(log10) apply(sin) apply(cos) apply(tan) apply(asin) apply(acos) \
  apply(atan) apply(sinh) apply(cosh) apply(tanh) apply(asinh) apply(acosh) apply(atanh)

template <class T>
struct complex_functions {
  using number = var<std::complex<T>>;

#define KJ_DECLARE(name) static number name(const number& z);
  KJ_EACH_COMPLEX_FUNCTION(KJ_DECLARE) KJ_DECLARE(proj) KJ_MIXED(pow)
  static number polar(const var<T>& radius, const var<T>& angle);
};
#undef KJ_DECLARE
#undef KJ_MIXED
// clang-format on

template <class V>
struct part_of {
  using type = number<V>;
};
template <class T>
struct part_of<std::complex<T>> {
  using type = T;
};

/// The type of the parts of a result.
template <class... Vs>
using part_for =
    std::conditional_t<(complex_operand<Vs> || ...),
                       decltype((0.0F + ... + +typename part_of<host<Vs>>::type{})),
                       decltype((0.0F + ... + +std::conditional_t<floating<host<Vs>>, host<Vs>, double>{}))>;

template <class... Vs>
using complex_for = var<std::complex<part_for<Vs...>>>;

template <class T, class V>
std::conditional_t<complex_operand<V>, var<std::complex<T>>, var<T>> in_precision(const V& x) {
  return x;
}

// `complex_form(function, xs...)` is what a function of numbers does if one of them is complex.

#define KJ_COMPLEX_FORM(function, library, name)                                 \
  template <class... Vs>                                                         \
  auto complex_form(function<ir::opcode::name> /*function*/, const Vs&... xs) {  \
    return library<part_for<Vs...>>::name(in_precision<part_for<Vs...>>(xs)...); \
  }
#define KJ_COMPLEX_FUNCTION_FORM(name) KJ_COMPLEX_FORM(real_function, complex_functions, name)
KJ_COMPLEX_FORM(arithmetic, complex_arithmetic, add)
KJ_COMPLEX_FORM(arithmetic, complex_arithmetic, subtract)
KJ_COMPLEX_FORM(arithmetic, complex_arithmetic, multiply)
KJ_COMPLEX_FORM(arithmetic, complex_arithmetic, divide)
KJ_COMPLEX_FORM(comparison, complex_arithmetic, equal)
KJ_COMPLEX_FUNCTION_FORM(pow)
KJ_EACH_COMPLEX_FUNCTION(KJ_COMPLEX_FUNCTION_FORM)
#undef KJ_COMPLEX_FUNCTION_FORM
#undef KJ_COMPLEX_FORM

template <class Z, integer_operand N>
auto complex_form(real_function<ir::opcode::pow> /*function*/, const Z& z, const N& exponent) {
  return complex_arithmetic<part_for<Z>>::power(z, like_t<N, std::int64_t>(exponent));
}

template <class A, class B>
var<bool> complex_form(comparison<ir::opcode::not_equal> /*function*/, const A& a, const B& b) {
  return !complex_arithmetic<part_for<A, B>>::equal(a, b);
}

template <class Z>
complex_for<Z> complex_form(arithmetic<ir::opcode::negate> /*function*/, const Z& z) {
  return {-z.real(), -z.imag()};
}

template <class Z>
complex_for<Z> complex_form(promotion /*function*/, const Z& z) {
  return z;
}

template <class Z>
auto complex_form(arithmetic<ir::opcode::abs> /*function*/, const Z& z) {
  return hypot(z.real(), z.imag());
}

template <class C, class A, class B>
auto complex_form(selection function, const C& test, const A& a, const B& b) {
  return function(test, a, b);
}

/// A function that takes real and complex numbers alike.
template <class Function, class... Vs>
  requires requires { Function::takes_complex; }
auto complex_form(Function function, const Vs&... xs) {
  return function(xs...);
}

template <class Function, class... Vs>
  requires((complex_operand<Vs> || ...) && ((complex_operand<Vs> || scalar_operand<Vs>) && ...))
auto lift(Function function, const Vs&... xs) {
  constexpr bool exists = requires { complex_form(function, xs...); };
  static_assert(exists, "kerjit: complex numbers have no such operation; take real(z), imag(z) or abs(z)");
  if constexpr (exists) {
    return complex_form(function, xs...);
  } else {
    return var<bool>{};
  }
}

template <class A, complex_operand B>
  requires(complex_operand<A> || !traced<B>)
struct either_of<A, B> {
  using type = host<complex_for<A, B>>;
};

template <class To>
struct complex_conversion {
  static constexpr bool takes_complex = true;
  template <class V>
  var<To> operator()(const V& x) const {
    return x;
  }
};

struct polar_function {
  template <scalar_operand Radius, scalar_operand Angle>
  auto operator()(const Radius& radius, const Angle& angle) const {
    return complex_functions<part_for<Radius, Angle>>::polar(radius, angle);
  }
};

}  // namespace detail

template <class To, class V>
  requires(detail::is_complex<To> && has_elements<V>)
auto cast(V x) {
  return lift(detail::complex_conversion<To>{}, x);
}

// Each function of <complex> has an overload for exactly `std::complex<var<T>>`, which would otherwise match
// the standard's own template more closely than kerjit's.
#define KJ_BEFORE_THE_STANDARD(name)         \
  template <class T>                         \
  auto name(const std::complex<var<T>>& z) { \
    return name(var<std::complex<T>>{z});    \
  }

// As in <complex>, these take a real number too.
#define KJ_OF_COMPLEX(name, ...)                 \
  namespace detail {                             \
  struct name##_of_complex {                     \
    static constexpr bool takes_complex = true;  \
    template <class V>                           \
    auto operator()(const V& x) const {          \
      const complex_for<V>& z = x;               \
      return __VA_ARGS__;                        \
    }                                            \
  };                                             \
  }                                              \
  template <operands V>                          \
  auto name(V z) {                               \
    return lift(detail::name##_of_complex{}, z); \
  }                                              \
  KJ_BEFORE_THE_STANDARD(name)

KJ_OF_COMPLEX(real, z.real())
KJ_OF_COMPLEX(imag, z.imag())
KJ_OF_COMPLEX(arg, atan2(z.imag(), z.real()))
KJ_OF_COMPLEX(norm, z.real() * z.real() + z.imag() * z.imag())
KJ_OF_COMPLEX(conj, complex_for<V>{z.real(), -z.imag()})
KJ_OF_COMPLEX(proj, complex_functions<part_for<V>>::proj(z))
KJ_BEFORE_THE_STANDARD(abs)
KJ_EACH_COMPLEX_FUNCTION(KJ_BEFORE_THE_STANDARD)
#undef KJ_OF_COMPLEX
#undef KJ_BEFORE_THE_STANDARD

#define KJ_POWER(Base, Exponent)                                           \
  template <class T>                                                       \
  auto pow(Base base, Exponent exponent) {                                 \
    return lift(detail::real_function<ir::opcode::pow>{}, base, exponent); \
  }
KJ_POWER(const std::complex<var<T>>&, const std::complex<var<T>>&)
KJ_POWER(const std::complex<var<T>>&, const var<T>&)
KJ_POWER(const var<T>&, const std::complex<var<T>>&)
KJ_POWER(const std::complex<var<T>>&, int)
#undef KJ_POWER

template <class Radius, class Angle>
  requires operands<Radius, Angle>
auto polar(Radius radius, Angle angle) {
  return lift(detail::polar_function{}, radius, angle);
}

template <scalar T>
auto polar(const var<T>& radius, const var<T>& angle = {}) {
  return detail::polar_function{}(radius, angle);
}

}  // namespace kerjit
// NOLINTEND(cert-dcl58-cpp,bugprone-macro-parentheses)
