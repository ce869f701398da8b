// The language's functions for host numbers, so that one template serves the host and a kernel. Each gives a
// host value of the type, and with the meaning, that it has in a kernel.
//
// Each takes a pack, so that any other function of its name is preferred: the standard's, or the user's.
#pragma once

// First, so that namespace std does not get these too.
#include <kerjit/dsl/standard_names.hpp>
// The rest.
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace kerjit {
namespace detail {

template <std::size_t Count, class... Vs>
concept host_numbers = sizeof...(Vs) == Count && (host_number<Vs> && ...);

template <std::size_t Count, class... Vs>
concept host_complex =
    sizeof...(Vs) == Count && (is_complex<Vs> || ...) && ((is_complex<Vs> || host_number<Vs>) && ...);

template <class T>
constexpr T host_extremum(bool is_maximum, T a, T b) {
  if constexpr (any_float<T>) {
    if (__builtin_isnan(host_working<T>{a})) return b;
    if (a == b) return (__builtin_signbit(host_working<T>{a}) != 0) == is_maximum ? b : a;
  }
  return (is_maximum ? a < b : b < a) ? b : a;
}

}  // namespace detail

#define KJ_ON_HOST(count, name)                 \
  template <class... Vs>                        \
    requires detail::host_numbers<count, Vs...> \
  constexpr auto name(Vs... xs)

#define KJ_BUILTIN(count, name)                                                                       \
  KJ_ON_HOST(count, name) {                                                                           \
    using real_type = detail::real_for<Vs...>;                                                        \
    if constexpr (std::is_same_v<real_type, long double>) {                                           \
      return __builtin_##name##l(static_cast<real_type>(xs)...);                                      \
    } else if constexpr (std::is_same_v<real_type, double>) {                                         \
      return __builtin_##name(static_cast<real_type>(xs)...);                                         \
    } else {                                                                                          \
      const auto result = __builtin_##name##f(static_cast<float>(xs)...);                             \
      return std::conditional_t<std::is_same_v<decltype(result), const int>, int, real_type>(result); \
    }                                                                                                 \
  }
#define KJ_TEST(name)                                                                             \
  KJ_ON_HOST(1, name) {                                                                           \
    return __builtin_##name(static_cast<detail::host_working<detail::real_for<Vs>>>(xs)...) != 0; \
  }

// clang-format off
KJ_BUILTIN(1, sqrt)  KJ_BUILTIN(1, cbrt)  KJ_BUILTIN(2, pow)    KJ_BUILTIN(2, hypot)
KJ_BUILTIN(1, exp)   KJ_BUILTIN(1, exp2)  KJ_BUILTIN(1, exp10)  KJ_BUILTIN(1, expm1)
KJ_BUILTIN(1, log)   KJ_BUILTIN(1, log2)  KJ_BUILTIN(1, log10)  KJ_BUILTIN(1, log1p)
KJ_BUILTIN(1, sin)   KJ_BUILTIN(1, cos)   KJ_BUILTIN(1, tan)
KJ_BUILTIN(1, asin)  KJ_BUILTIN(1, acos)  KJ_BUILTIN(1, atan)   KJ_BUILTIN(2, atan2)
KJ_BUILTIN(1, sinh)  KJ_BUILTIN(1, cosh)  KJ_BUILTIN(1, tanh)
KJ_BUILTIN(1, asinh) KJ_BUILTIN(1, acosh) KJ_BUILTIN(1, atanh)
KJ_BUILTIN(1, erf)   KJ_BUILTIN(1, erfc)  KJ_BUILTIN(1, tgamma) KJ_BUILTIN(1, lgamma)
KJ_BUILTIN(1, floor) KJ_BUILTIN(1, ceil)  KJ_BUILTIN(1, trunc)  KJ_BUILTIN(1, round)  KJ_BUILTIN(1, rint)
KJ_BUILTIN(1, fabs)  KJ_BUILTIN(1, logb)  KJ_BUILTIN(1, ilogb)  KJ_BUILTIN(1, nearbyint)
KJ_BUILTIN(2, fmod)  KJ_BUILTIN(2, fdim)  KJ_BUILTIN(2, copysign) KJ_BUILTIN(2, remainder)
KJ_TEST(isnan) KJ_TEST(isinf) KJ_TEST(isfinite) KJ_TEST(signbit)

// Rounding a float's result again would be wrong for 16-bit floats, so they have none of these.
namespace detail::builtin { KJ_BUILTIN(3, fma) KJ_BUILTIN(2, nextafter) }
// clang-format on
#undef KJ_TEST
#undef KJ_BUILTIN

template <class... Vs>
  requires(detail::host_numbers<3, Vs...> && !half_precision<detail::real_for<Vs...>>)
auto fma(Vs... xs) {
  return detail::builtin::fma(xs...);
}
template <class... Vs>
  requires(detail::host_numbers<2, Vs...> && !half_precision<detail::real_for<Vs...>>)
auto nextafter(Vs... xs) {
  return detail::builtin::nextafter(xs...);
}

// clang-format off
KJ_ON_HOST(1, rsqrt) { return detail::real_for<Vs...>(1 / sqrt(static_cast<detail::host_working<detail::real_for<Vs>>>(xs)...)); }
KJ_ON_HOST(3, hypot) { return [](auto a, auto b, auto c) { return hypot(hypot(a, b), c); }(xs...); }
KJ_ON_HOST(1, isnormal) { return isfinite(xs...) && fabs(xs...) >= std::numeric_limits<detail::real_for<Vs...>>::min(); }
KJ_ON_HOST(1, lround) { return cast<std::int64_t>(static_cast<double>(round(xs...))); }
KJ_ON_HOST(1, lrint) { return cast<std::int64_t>(static_cast<double>(rint(xs...))); }
KJ_ON_HOST(2, fmin) { return detail::host_extremum(false, detail::real_for<Vs...>(xs)...); }
KJ_ON_HOST(2, fmax) { return detail::host_extremum(true, detail::real_for<Vs...>(xs)...); }
KJ_ON_HOST(2, min) { return detail::host_extremum(false, detail::common<Vs...>(xs)...); }
KJ_ON_HOST(2, max) { return detail::host_extremum(true, detail::common<Vs...>(xs)...); }
KJ_ON_HOST(3, clamp) { return [](auto x, auto low, auto high) { return min(max(x, low), high); }(xs...); }
// clang-format on

KJ_ON_HOST(1, abs) {
  if constexpr ((detail::any_float<Vs> && ...)) {
    return fabs(xs...);
  } else {
    const detail::common<Vs...> x(xs...);
    return x > 0 ? x : -x;
  }
}

// A long double holds any of the others exactly, so these round once.
KJ_ON_HOST(2, ldexp) {
  return [](auto x, int exponent) {
    return detail::real_for<decltype(x)>(__builtin_ldexpl(static_cast<long double>(x), exponent));
  }(xs...);
}
KJ_ON_HOST(2, scalbn) { return ldexp(xs...); }

template <detail::host_number V, std::same_as<int>... Exponent>
auto frexp(V x, Exponent*... exponent) {
  return detail::real_for<V>(__builtin_frexpl(static_cast<long double>(x), exponent...));
}

template <detail::host_number V, detail::any_float... T>
  requires(sizeof...(T) == 1)
auto modf(V x, T*... whole) {
  using real_type = detail::real_for<T...>;
  long double integer = 0;
  const real_type fraction(__builtin_modfl(static_cast<long double>(real_type(x)), &integer));
  ((*whole = real_type(integer)), ...);
  return fraction;
}

template <detail::host_number V, detail::any_float T, std::same_as<T>... Cosine>
void sincos(V x, T* sine, Cosine*... cosine) {
  *sine = sin(T(x));
  ((*cosine = cos(T(x))), ...);
}

#define KJ_FLOAT_FUNCTION(name)                                       \
  template <detail::host_number... Vs>                                \
  auto name##f(Vs... xs)->decltype(name(static_cast<float>(xs)...)) { \
    return name(static_cast<float>(xs)...);                           \
  }
KJ_EACH_CMATH_FUNCTION(KJ_FLOAT_FUNCTION)
KJ_FLOAT_FUNCTION(rsqrt)
KJ_FLOAT_FUNCTION(exp10)
#undef KJ_FLOAT_FUNCTION

/// The host has no approximations.
namespace fast {
#define KJ_EXACT(count, name) \
  KJ_ON_HOST(count, name) { return kerjit::name(xs...); }
// clang-format off
KJ_EXACT(1, sqrt) KJ_EXACT(1, rsqrt) KJ_EXACT(2, pow) KJ_EXACT(1, exp) KJ_EXACT(1, exp2) KJ_EXACT(1, exp10)
KJ_EXACT(1, log) KJ_EXACT(1, log2) KJ_EXACT(1, log10) KJ_EXACT(1, sin) KJ_EXACT(1, cos) KJ_EXACT(1, tan) KJ_EXACT(1, tanh)
KJ_ON_HOST(2, divide) { return (detail::real_for<Vs...>(xs) / ...); }
// clang-format on
#undef KJ_EXACT
}  // namespace fast

// Argument-dependent look-up finds those of <complex>, and prefers them to these.
#define KJ_OF_HOST_COMPLEX(count, name)         \
  template <class... Vs>                        \
    requires detail::host_complex<count, Vs...> \
  auto name(const Vs&... xs) {                  \
    return name(xs...);                         \
  }
#define KJ_OF_ONE_HOST_COMPLEX(name) KJ_OF_HOST_COMPLEX(1, name)
#define KJ_OF_HOST_REAL(name, ...)                                \
  KJ_OF_HOST_COMPLEX(1, name)                                     \
  KJ_ON_HOST(1, name) {                                           \
    const detail::host_working<detail::real_for<Vs...>> x(xs...); \
    return __VA_ARGS__;                                           \
  }
KJ_EACH_COMPLEX_FUNCTION(KJ_OF_ONE_HOST_COMPLEX)
KJ_OF_HOST_COMPLEX(1, abs)
KJ_OF_HOST_COMPLEX(2, pow)
KJ_OF_HOST_REAL(real, x)
KJ_OF_HOST_REAL(imag, decltype(x){})
KJ_OF_HOST_REAL(norm, x* x)
KJ_OF_HOST_REAL(arg, atan2(decltype(x){}, x))
KJ_OF_HOST_REAL(conj, conj(std::complex<std::remove_const_t<decltype(x)>>{x}))
KJ_OF_HOST_REAL(proj, proj(std::complex<std::remove_const_t<decltype(x)>>{x}))
#undef KJ_OF_HOST_REAL
#undef KJ_OF_ONE_HOST_COMPLEX
#undef KJ_OF_HOST_COMPLEX

KJ_ON_HOST(2, polar) {
  using part = detail::host_working<detail::real_for<Vs...>>;
  return [](part radius, part angle) {
    return std::complex<part>{radius * cos(angle), radius * sin(angle)};
  }(xs...);
}

#undef KJ_ON_HOST

template <class To, class V>
  requires(detail::is_complex<To> && (scalar<V> || detail::is_complex<V>))
constexpr To cast(V x) {
  return To(x);
}

}  // namespace kerjit

#undef KJ_EACH_COMPLEX_FUNCTION
#undef KJ_EACH_CMATH_FUNCTION
