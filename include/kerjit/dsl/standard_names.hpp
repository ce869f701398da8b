// The other names under which C and C++ know the functions and constants of numbers: `sqrtf`, `std::sqrt` and
// `std::numbers::pi_v`.
#pragma once

#include <kerjit/dsl/array.hpp>
#include <kerjit/dsl/complex.hpp>
#include <kerjit/dsl/math.hpp>

#include <initializer_list>
#include <numbers>

// clang-format off
#define KJ_EACH_CMATH_FUNCTION(apply)                                                                      \
  apply(sqrt) apply(cbrt) apply(pow) apply(hypot) apply(exp) apply(exp2) apply(expm1) apply(log)           \
  apply(log2) apply(log10) apply(log1p) apply(sin) apply(cos) apply(tan) apply(asin) apply(acos)           \
  apply(atan) apply(atan2) apply(sinh) apply(cosh) apply(tanh) apply(asinh) apply(acosh) apply(atanh)      \
  apply(erf) apply(erfc) apply(tgamma) apply(lgamma) apply(floor) apply(ceil) apply(trunc) apply(round)    \
  apply(rint) apply(nearbyint) apply(lround) apply(lrint) apply(copysign) apply(remainder) apply(fabs)     \
  apply(fmod) apply(fmin) apply(fmax) apply(fdim) apply(fma) apply(nextafter) apply(logb) apply(ilogb)
// clang-format on

namespace kerjit {
namespace detail {

template <class V>
auto as_float(const V& x) {
  if constexpr (scalar<V>) {
    return static_cast<float>(x);
  } else {
    return cast<float>(x);
  }
}

}  // namespace detail

#define KJ_FLOAT_FUNCTION(name)           \
  template <class... Vs>                  \
    requires operands<Vs...>              \
  auto name##f(Vs... xs) {                \
    return name(detail::as_float(xs)...); \
  }
KJ_EACH_CMATH_FUNCTION(KJ_FLOAT_FUNCTION)
KJ_FLOAT_FUNCTION(rsqrt)
KJ_FLOAT_FUNCTION(exp10)
#undef KJ_FLOAT_FUNCTION

}  // namespace kerjit

// The standard does not provide for these overloads. They take only kerjit's types, so no other call sees
// them. NOLINTBEGIN(cert-dcl58-cpp,bugprone-macro-parentheses)
namespace std {

#define KJ_STANDARD_FUNCTION(name) using ::kerjit::name;
KJ_EACH_CMATH_FUNCTION(KJ_STANDARD_FUNCTION)
#undef KJ_STANDARD_FUNCTION
using ::kerjit::abs, ::kerjit::frexp, ::kerjit::ldexp, ::kerjit::scalbn, ::kerjit::isnan, ::kerjit::isinf,
    ::kerjit::isfinite, ::kerjit::isnormal, ::kerjit::signbit, ::kerjit::modf;
using ::kerjit::get;
using ::kerjit::real, ::kerjit::imag, ::kerjit::arg, ::kerjit::norm, ::kerjit::conj, ::kerjit::proj,
    ::kerjit::polar;

// These choose by `<`, as the standard's do, so they differ from kerjit's for NaN. Each is less specialised
// than kerjit's, which an unqualified call therefore still finds.
#define KJ_CHOICE(name, takes_second)                                                               \
  template <class... Vs>                                                                            \
    requires(sizeof...(Vs) == 2 && ::kerjit::operands<Vs...>)                                       \
  auto name(const Vs&... xs) {                                                                      \
    return [](const auto& a, const auto& b) { return ::kerjit::where(takes_second, b, a); }(xs...); \
  }                                                                                                 \
  template <class V>                                                                                \
    requires ::kerjit::operands<V>                                                                  \
  auto name(const V& a, const V& b) {                                                               \
    return ::kerjit::where(takes_second, b, a);                                                     \
  }                                                                                                 \
  template <class T>                                                                                \
  ::kerjit::var<T> name(initializer_list<::kerjit::var<T>> all) {                                   \
    ::kerjit::var<T> a = *all.begin();                                                              \
    for (const ::kerjit::var<T>& b : all) a = ::kerjit::where(takes_second, b, a);                  \
    return a;                                                                                       \
  }
KJ_CHOICE(min, b < a)
KJ_CHOICE(max, a < b)
#undef KJ_CHOICE

template <class... Vs>
  requires(sizeof...(Vs) == 3 && ::kerjit::operands<Vs...>)
auto clamp(const Vs&... xs) {
  return [](const auto& x, const auto& low, const auto& high) {
    return std::min(std::max(x, low), high);
  }(xs...);
}
template <class V>
  requires ::kerjit::operands<V>
auto clamp(const V& x, const V& low, const V& high) {
  return std::min(std::max(x, low), high);
}

namespace numbers {

#define KJ_CONSTANT(name)                                                                  \
  template <int ExponentBits>                                                              \
  inline constexpr ::kerjit::float16<ExponentBits> name<::kerjit::float16<ExponentBits>> = \
      ::kerjit::detail::nearest_16_bits<ExponentBits>(name<double>);                       \
  template <class T>                                                                       \
  inline constexpr T name<::kerjit::var<T>> = name<T>;
// clang-format off
KJ_CONSTANT(e_v) KJ_CONSTANT(log2e_v) KJ_CONSTANT(log10e_v) KJ_CONSTANT(pi_v) KJ_CONSTANT(inv_pi_v)
KJ_CONSTANT(inv_sqrtpi_v) KJ_CONSTANT(ln2_v) KJ_CONSTANT(ln10_v) KJ_CONSTANT(sqrt2_v) KJ_CONSTANT(sqrt3_v)
KJ_CONSTANT(inv_sqrt3_v) KJ_CONSTANT(egamma_v) KJ_CONSTANT(phi_v)
// clang-format on
#undef KJ_CONSTANT

}  // namespace numbers
}  // namespace std
// NOLINTEND(cert-dcl58-cpp,bugprone-macro-parentheses)
