// <cmath> for kernels. As there, an integer argument counts as a double.
#pragma once

#include <kerjit/dsl/vec.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

template <class... Vs>
using real_for = common<std::conditional_t<any_float<host<Vs>>, host<Vs>, double>...>;

template <ir::opcode Op, std::uint64_t Immediate = 0>
struct real_function {
  template <class... Vs>
  var<real_for<Vs...>> operator()(const Vs&... xs) const {
    return var<real_for<Vs...>>{compute(Op, type_of<real_for<Vs...>>, {handle_of(xs)...}, Immediate)};
  }
};

/// The functions that are made of others, in the library, for each `floating` type.
template <class T>
struct composite {
  static var<bool> isnan(const var<T>& x);
  static var<bool> isinf(const var<T>& x);
  static var<bool> isfinite(const var<T>& x);
  static var<bool> isnormal(const var<T>& x);
  static var<bool> signbit(const var<T>& x);
  static var<T> fdim(const var<T>& x, const var<T>& y);
  static var<T> nextafter(const var<T>& x, const var<T>& y);
  static var<T> logb(const var<T>& x);
  static var<int> ilogb(const var<T>& x);
  static var<T> ldexp(const var<T>& x, const var<int>& exponent);
  static var<T> frexp(const var<T>& x, var<int>& exponent);
  static var<T> modf(const var<T>& x, var<T>& whole);
};

template <class... Vs>
using composite_for = composite<real_for<Vs...>>;

}  // namespace detail

#define KJ_UNARY_FUNCTION(name, ...)       \
  template <operands V>                    \
  auto name(V x) {                         \
    return lift(detail::__VA_ARGS__{}, x); \
  }
#define KJ_BINARY_FUNCTION(name, ...)         \
  template <class A, class B>                 \
    requires operands<A, B>                   \
  auto name(A a, B b) {                       \
    return lift(detail::__VA_ARGS__{}, a, b); \
  }
#define KJ_UNARY_REAL(name) KJ_UNARY_FUNCTION(name, real_function<ir::opcode::name>)
#define KJ_BINARY_REAL(name) KJ_BINARY_FUNCTION(name, real_function<ir::opcode::name>)
#define KJ_COMPOSITE(arity, name)               \
  namespace detail {                            \
  struct name##_function {                      \
    template <class... Vs>                      \
    auto operator()(const Vs&... xs) const {    \
      return composite_for<Vs...>::name(xs...); \
    }                                           \
  };                                            \
  }                                             \
  KJ_##arity##_FUNCTION(name, name##_function)

// clang-format off
KJ_UNARY_REAL(sqrt)  KJ_UNARY_REAL(rsqrt) KJ_UNARY_REAL(cbrt)   KJ_BINARY_REAL(pow)   KJ_BINARY_REAL(hypot)
KJ_UNARY_REAL(exp)   KJ_UNARY_REAL(exp2)  KJ_UNARY_REAL(exp10)  KJ_UNARY_REAL(expm1)
KJ_UNARY_REAL(log)   KJ_UNARY_REAL(log2)  KJ_UNARY_REAL(log10)  KJ_UNARY_REAL(log1p)
KJ_UNARY_REAL(sin)   KJ_UNARY_REAL(cos)   KJ_UNARY_REAL(tan)
KJ_UNARY_REAL(asin)  KJ_UNARY_REAL(acos)  KJ_UNARY_REAL(atan)   KJ_BINARY_REAL(atan2)
KJ_UNARY_REAL(sinh)  KJ_UNARY_REAL(cosh)  KJ_UNARY_REAL(tanh)
KJ_UNARY_REAL(asinh) KJ_UNARY_REAL(acosh) KJ_UNARY_REAL(atanh)
KJ_UNARY_REAL(erf)   KJ_UNARY_REAL(erfc)  KJ_UNARY_REAL(tgamma) KJ_UNARY_REAL(lgamma)
KJ_UNARY_REAL(floor) KJ_UNARY_REAL(ceil)  KJ_UNARY_REAL(trunc)  KJ_UNARY_REAL(round)  KJ_UNARY_REAL(rint)
KJ_BINARY_REAL(copysign) KJ_BINARY_REAL(remainder)

KJ_UNARY_FUNCTION(nearbyint, real_function<ir::opcode::rint>)
KJ_UNARY_FUNCTION(fabs, real_function<ir::opcode::abs>)
KJ_BINARY_FUNCTION(fmod, real_function<ir::opcode::modulo>)
KJ_BINARY_FUNCTION(fmin, real_function<ir::opcode::min>)
KJ_BINARY_FUNCTION(fmax, real_function<ir::opcode::max>)

// For any numbers. On floats, min and max are fmin and fmax: they ignore a NaN, and -0 is below +0.
KJ_UNARY_FUNCTION(abs, arithmetic<ir::opcode::abs>)
KJ_BINARY_FUNCTION(min, arithmetic<ir::opcode::min>)
KJ_BINARY_FUNCTION(max, arithmetic<ir::opcode::max>)

KJ_COMPOSITE(UNARY, isnan)    KJ_COMPOSITE(UNARY, isinf)   KJ_COMPOSITE(UNARY, isfinite)
KJ_COMPOSITE(UNARY, isnormal) KJ_COMPOSITE(UNARY, signbit) KJ_COMPOSITE(UNARY, logb)
KJ_COMPOSITE(UNARY, ilogb)    KJ_COMPOSITE(BINARY, fdim)   KJ_COMPOSITE(BINARY, nextafter)

/// The hardware's approximations, for one call; the `fast_math` property picks them for a whole kernel.
namespace fast {
#define KJ_FAST(arity, name) KJ_##arity##_FUNCTION(name, real_function<ir::opcode::name, ir::fast_math_allowed>)
KJ_FAST(UNARY, sqrt) KJ_FAST(UNARY, rsqrt) KJ_FAST(BINARY, divide) KJ_FAST(BINARY, pow)
KJ_FAST(UNARY, exp)  KJ_FAST(UNARY, exp2)  KJ_FAST(UNARY, exp10)
KJ_FAST(UNARY, log)  KJ_FAST(UNARY, log2)  KJ_FAST(UNARY, log10)
KJ_FAST(UNARY, sin)  KJ_FAST(UNARY, cos)   KJ_FAST(UNARY, tan)     KJ_FAST(UNARY, tanh)
#undef KJ_FAST
}  // namespace fast
// clang-format on

#undef KJ_COMPOSITE
#undef KJ_BINARY_REAL
#undef KJ_UNARY_REAL
#undef KJ_BINARY_FUNCTION
#undef KJ_UNARY_FUNCTION

/// `a * b + c`, rounded once.
template <class A, class B, class C>
  requires operands<A, B, C>
auto fma(A a, B b, C c) {
  if constexpr (traced_vec<A> || traced_vec<B> || traced_vec<C>) {
    return lift(detail::arithmetic<ir::opcode::fma>{}, a, b, c);
  } else {
    return lift(detail::real_function<ir::opcode::fma>{}, a, b, c);
  }
}

template <class A, class B, class C>
  requires operands<A, B, C>
auto hypot(A a, B b, C c) {
  if constexpr (operands<A, B>) {
    return hypot(hypot(a, b), c);
  } else {
    return hypot(a, hypot(b, c));
  }
}

template <class V, class Low, class High>
  requires operands<V, Low, High>
auto clamp(V x, Low low, High high) {
  if constexpr (operands<V, Low>) {
    return min(max(x, low), high);
  } else {
    return max(min(x, high), low);
  }
}

// A closer match than the standard library's, for code that says `using std::min`.
template <scalar T>
var<T> min(const var<T>& a, const var<T>& b) {
  return detail::arithmetic<ir::opcode::min>{}(a, b);
}

template <scalar T>
var<T> max(const var<T>& a, const var<T>& b) {
  return detail::arithmetic<ir::opcode::max>{}(a, b);
}

template <scalar T>
var<T> clamp(const var<T>& x, const var<T>& low, const var<T>& high) {
  return min(max(x, low), high);
}

template <traced_scalar V>
auto ldexp(V x, const var<int>& exponent) {
  return detail::composite_for<V>::ldexp(x, exponent);
}

template <traced_scalar V>
auto scalbn(V x, const var<int>& exponent) {
  return ldexp(x, exponent);
}

template <traced_scalar V>
auto frexp(V x, const ptr<int>& exponent) {
  return detail::composite_for<V>::frexp(x, *exponent);
}

template <floating T>
var<T> modf(const std::type_identity_t<var<T>>& x, const ptr<T>& whole) {
  return detail::composite<T>::modf(x, *whole);
}

template <floating T>
void sincos(std::type_identity_t<var<T>> x, ptr<T> sine, ptr<T> cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}

template <operands V>
auto lround(V x) {
  return cast<std::int64_t>(round(x));
}

template <operands V>
auto lrint(V x) {
  return cast<std::int64_t>(rint(x));
}

}  // namespace kerjit
