// The host types that a kernel can hold in one register, and what the IR calls them.
#pragma once

#include <kerjit/dsl/half.hpp>
#include <kerjit/dsl/trace.hpp>

#include <cstdint>
#include <type_traits>

// Declared, so that a program without complex numbers does not pay for their header.
#ifdef __GLIBCXX__
namespace std {
_GLIBCXX_BEGIN_NAMESPACE_VERSION
template <class>
class complex;  // NOLINT(cert-dcl58-cpp)
_GLIBCXX_END_NAMESPACE_VERSION
}  // namespace std
#else
#include <complex>
#endif

namespace kerjit {

template <class T>
concept floating = std::is_same_v<T, float> || std::is_same_v<T, double> || detail::narrow_float<T>;

/// bool, an integer of up to 64 bits, an enumeration or `floating`.
template <class T>
concept scalar = ((std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) <= 8) || floating<T>;

namespace detail {

template <class T>
concept complex_part = std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class T>
inline constexpr bool is_complex = false;
template <complex_part T>
inline constexpr bool is_complex<std::complex<T>> = true;

template <class...>
inline constexpr bool never = false;

template <class T>
struct number_of {
  using type = T;
};
template <class T>
  requires std::is_enum_v<T>
struct number_of<T> : std::underlying_type<T> {};

/// An enumeration computes as its underlying type.
template <class T>
using number = typename number_of<T>::type;

template <class T>
inline constexpr ir::type type_of = [] {
  using enum ir::type;
  if (std::is_same_v<number<T>, bool>) return boolean;
  if (std::is_same_v<T, half>) return f16;
  if (std::is_same_v<T, bfloat16>) return bf16;
  if (std::is_same_v<T, float8_e4m3>) return e4m3;
  if (std::is_same_v<T, float8_e5m2>) return e5m2;
  if (std::is_same_v<T, tfloat32>) return tf32;
  if (floating<T>) return sizeof(T) == 4 ? f32 : f64;
  constexpr bool sign = std::is_signed_v<number<T>>;
  if (sizeof(T) == 1) return sign ? i8 : u8;
  if (sizeof(T) == 2) return sign ? i16 : u16;
  if (sizeof(T) == 4) return sign ? i32 : u32;
  return sign ? i64 : u64;
}();

template <class T>
inline constexpr ir::type type_of<T*> = ir::type::pointer;

template <scalar T>
handle literal(T x) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &x, sizeof x);
  return literal(type_of<T>, bits);
}

}  // namespace detail
}  // namespace kerjit
