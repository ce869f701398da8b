// What lets a struct's own operators take, in a kernel, the operands that they take on the host.
//
// The user's `operator*(T, vec3<T>)` cannot deduce T from a float and a `vec3<var<float>>`, and C++ will not
// convert an int to a var and that to a `dual<var<float>>`. These operators convert, and try again.
#pragma once

#include <kerjit/dsl/traced_struct.hpp>

#include <type_traits>
#include <utility>

namespace kerjit {
namespace detail {

template <class V>
concept struct_with_methods = described_struct<host<V>> && keeps_methods<host<V>>;

/// A host value, or a class derived from var<T>, where a template has to deduce var<T> itself.
template <class V>
concept needs_var = (scalar_operand<V> && !std::is_same_v<V, var<host<V>>>) ||
                    (!in_kernel<V> && (is_complex<V> || described_struct<V>));

template <class A, class B>
concept mixed_with_struct =
    !(scalar_operand<A> && scalar_operand<B>) && (in_kernel<A> || in_kernel<B>) &&
    (struct_with_methods<A> || struct_with_methods<B>) && (needs_var<A> || needs_var<B>);

template <class V>
using as_var =
    std::conditional_t<needs_var<std::remove_const_t<V>>, const var<host<std::remove_const_t<V>>>, V&>;

/// A number that the host would convert to the struct beside it.
template <class V, class Other>
using as_struct = std::conditional_t<scalar_operand<std::remove_const_t<V>> &&
                                         std::is_convertible_v<host<std::remove_const_t<V>>, host<Other>>,
                                     const var<host<Other>>, V&>;

/// A lazy result, such as one of Eigen's expressions, would refer to the converted operand.
template <class Operator, class A, class B>
concept gives_value =
    in_kernel<std::remove_cvref_t<decltype(Operator{}(std::declval<A>(), std::declval<B>()))>>;

template <class Operator, class A, class B>
concept takes_vars = gives_value<Operator, as_var<A>, as_var<const B>>;
template <class Operator, class A, class B>
concept takes_structs = (scalar_operand<std::remove_const_t<A>> || scalar_operand<B>) &&
                        !(needs_var<std::remove_cvref_t<as_struct<A, B>>> ||
                          needs_var<std::remove_cvref_t<as_struct<const B, std::remove_const_t<A>>>>) &&
                        gives_value<Operator, as_struct<A, B>, as_struct<const B, std::remove_const_t<A>>>;

template <class Operator, class A, class B>
  requires(takes_vars<Operator, A, B> || takes_structs<Operator, A, B>)
decltype(auto) converting(A& a, const B& b) {
  if constexpr (takes_vars<Operator, A, B>) {
    return Operator{}(as_var<A>(a), as_var<const B>(b));
  } else {
    return Operator{}(as_struct<A, B>(a), as_struct<const B, std::remove_const_t<A>>(b));
  }
}

/// How an array expression reaches the struct's operator.
template <class V>
auto own_operator(arithmetic<ir::opcode::negate> /*function*/, const V& x) {
  return -x;
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KJ_CONVERTING(symbol, name, Left)                                              \
  namespace detail {                                                                   \
  struct name {                                                                        \
    template <class A, class B>                                                        \
    auto operator()(A&& a, const B& b) const -> decltype(a symbol b) {                 \
      return a symbol b;                                                               \
    }                                                                                  \
  };                                                                                   \
  }                                                                                    \
  template <class A, class B>                                                          \
    requires detail::mixed_with_struct<A, B> &&                                        \
             requires(Left& a, const B& b) { detail::converting<detail::name>(a, b); } \
  decltype(auto) operator symbol(Left& a, const B& b) {                                \
    return detail::converting<detail::name>(a, b);                                     \
  }
#define KJ_STRUCT_OPERATOR(symbol, name)                                                 \
  KJ_CONVERTING(symbol, name##_operator, const A)                                        \
  KJ_CONVERTING(symbol## =, name##_assignment, A)                                        \
  namespace detail {                                                                     \
  template <class A, class B>                                                            \
  auto own_operator(arithmetic<ir::opcode::name> /*function*/, const A& a, const B& b) { \
    return a symbol b;                                                                   \
  }                                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
KJ_STRUCT_OPERATOR(+, add)
KJ_STRUCT_OPERATOR(-, subtract)
KJ_STRUCT_OPERATOR(*, multiply)
KJ_STRUCT_OPERATOR(/, divide)
#undef KJ_STRUCT_OPERATOR
#undef KJ_CONVERTING

}  // namespace kerjit
