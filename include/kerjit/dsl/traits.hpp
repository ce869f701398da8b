// Type traits for a template that serves both the host and a kernel. The standard's may not be specialised,
// so they are false for a var, and for half.
#pragma once

#include <kerjit/dsl/var.hpp>

#include <type_traits>

namespace kerjit {

/// T for `var<T>`, `vec3<T>` for `vec3<var<T>>`, and any host type for itself.
template <class V>
using host_t = detail::host<std::remove_cvref_t<V>>;

template <class V>
inline constexpr bool is_traced_v = detail::in_kernel<std::remove_cvref_t<V>>;

/// A T where V lives: `var<T>` if V is traced, and else T.
template <class V, class T>
using like_t = std::conditional_t<is_traced_v<V>, var<T>, T>;

template <class V>
inline constexpr bool is_floating_point_v = detail::any_float<host_t<V>>;
template <class V>
inline constexpr bool is_integral_v = std::is_integral_v<host_t<V>>;
template <class V>
inline constexpr bool is_arithmetic_v = detail::host_number<host_t<V>>;
template <class V>
inline constexpr bool is_signed_v = std::is_signed_v<host_t<V>> || is_floating_point_v<V>;
template <class V>
inline constexpr bool is_unsigned_v = std::is_unsigned_v<host_t<V>>;
template <class V>
inline constexpr bool is_complex_v = detail::is_complex<host_t<V>>;

template <class V>
concept floating_point = is_floating_point_v<V>;
template <class V>
concept integral = is_integral_v<V>;

}  // namespace kerjit
