// C++'s arithmetic, comparison and assignment operators over traced numbers.
#pragma once

#include <kerjit/dsl/var.hpp>

#include <limits>
#include <type_traits>

namespace kerjit {

/// Types that operators and math functions apply to, element by element. Each brings a `detail::lift`.
template <class V>
inline constexpr bool has_elements = traced_scalar<V>;

/// Operands for which an operator or a math function is kerjit's to define.
template <class... Vs>
concept operands =
    (has_elements<Vs> || ...) && ((has_elements<Vs> || scalar<Vs> || detail::is_complex<Vs>) && ...);

namespace detail {

/// Whether `a += b` is `a = a + b`. A type with methods has its own.
template <class V>
concept plainly_assigned = traced<V> && !requires { requires V::kj_has_methods; };

/// Applies a function of numbers. Overloads for vec and for arrays apply it to each element.
template <class Function, scalar_operand... Vs>
auto lift(Function function, const Vs&... xs) {
  return function(xs...);
}

/// The type in which C++ computes with these operands.
template <class... Vs>
using common = std::conditional_t<(std::is_same_v<host<Vs>, half> && ...), half,
                                  std::conditional_t<(std::is_same_v<host<Vs>, bfloat16> && ...), bfloat16,
                                                     decltype((... + +number<host<Vs>>{}))>>;

template <ir::opcode Op>
struct arithmetic {
  template <class... Vs>
  var<common<Vs...>> operator()(const Vs&... xs) const {
    return var<common<Vs...>>{compute(Op, type_of<common<Vs...>>, {handle_of(xs)...})};
  }
};

template <ir::opcode Op>
struct integer_arithmetic {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    static_assert(integer_operand<A> && integer_operand<B>,
                  "kerjit: %, &, |, ^, ~, << and >> take integers; for floats there are fmod and bit_cast");
    constexpr bool is_shift = Op == ir::opcode::shift_left || Op == ir::opcode::shift_right;
    using result = std::conditional_t<is_shift, common<A>, common<A, B>>;
    return var<result>{compute(Op, type_of<result>, {handle_of(a), handle_of(b)})};
  }
};

template <ir::opcode Op, bool Reversed = false>
struct comparison {
  template <class A, class B>
  var<bool> operator()(const A& a, const B& b) const {
    const handle left = handle_of(a);
    const handle right = handle_of(b);
    return var<bool>{compute(Op, type_of<common<A, B>>, {Reversed ? right : left, Reversed ? left : right})};
  }
};

template <class To>
struct conversion {
  template <class V>
  var<To> operator()(const V& x) const {
    return var<To>{convert(type_of<To>, handle_of(x))};
  }
};

struct promotion {
  template <class V>
  auto operator()(const V& x) const {
    return conversion<common<V>>{}(x);
  }
};

}  // namespace detail

// Operands come by value: making the copy reads them, and records the caller's line.
#define KJ_BINARY_OPERATOR(symbol, ...)       \
  template <class A, class B>                 \
    requires operands<A, B>                   \
  auto operator symbol(A a, B b) {            \
    return lift(detail::__VA_ARGS__{}, a, b); \
  }

#define KJ_ASSIGNING_OPERATOR(symbol, ...)                    \
  KJ_BINARY_OPERATOR(symbol, __VA_ARGS__)                     \
  template <detail::plainly_assigned A, class B>              \
  A& operator symbol##=(A & a, B b) {                         \
    a = static_cast<const var<detail::host<A>>&>(a) symbol b; \
    return a;                                                 \
  }

KJ_ASSIGNING_OPERATOR(+, arithmetic<ir::opcode::add>)
KJ_ASSIGNING_OPERATOR(-, arithmetic<ir::opcode::subtract>)
KJ_ASSIGNING_OPERATOR(*, arithmetic<ir::opcode::multiply>)
KJ_ASSIGNING_OPERATOR(/, arithmetic<ir::opcode::divide>)
KJ_ASSIGNING_OPERATOR(%, integer_arithmetic<ir::opcode::modulo>)
KJ_ASSIGNING_OPERATOR(&, integer_arithmetic<ir::opcode::bit_and>)
KJ_ASSIGNING_OPERATOR(|, integer_arithmetic<ir::opcode::bit_or>)
KJ_ASSIGNING_OPERATOR(^, integer_arithmetic<ir::opcode::bit_xor>)
KJ_ASSIGNING_OPERATOR(<<, integer_arithmetic<ir::opcode::shift_left>)
KJ_ASSIGNING_OPERATOR(>>, integer_arithmetic<ir::opcode::shift_right>)
KJ_BINARY_OPERATOR(==, comparison<ir::opcode::equal>)
KJ_BINARY_OPERATOR(!=, comparison<ir::opcode::not_equal>)
KJ_BINARY_OPERATOR(<, comparison<ir::opcode::less>)
KJ_BINARY_OPERATOR(<=, comparison<ir::opcode::less_equal>)
KJ_BINARY_OPERATOR(>, comparison<ir::opcode::less, true>)
KJ_BINARY_OPERATOR(>=, comparison<ir::opcode::less_equal, true>)

#undef KJ_ASSIGNING_OPERATOR
#undef KJ_BINARY_OPERATOR

template <operands V>
auto operator+(V x) {
  return lift(detail::promotion{}, x);
}

template <operands V>
auto operator-(V x) {
  return lift(detail::arithmetic<ir::opcode::negate>{}, x);
}

template <operands V>
auto operator~(V x) {
  return lift(detail::integer_arithmetic<ir::opcode::bit_xor>{}, x, -1);
}

template <operands V>
auto operator!(V x) {
  return lift(detail::comparison<ir::opcode::equal>{}, x, 0);
}

template <detail::plainly_assigned V>
V& operator++(V& x) {
  return x += 1;
}

template <detail::plainly_assigned V>
V& operator--(V& x) {
  return x -= 1;
}

template <detail::plainly_assigned V>
var<detail::host<V>> operator++(V& x, int) {
  var<detail::host<V>> before = x;
  ++x;
  return before;
}

template <detail::plainly_assigned V>
var<detail::host<V>> operator--(V& x, int) {
  var<detail::host<V>> before = x;
  --x;
  return before;
}

namespace detail {

/// The built-in type that computes for a T on the host.
template <class T>
using host_working = std::conditional_t<narrow_float<T>, float, T>;

}  // namespace detail

/// static_cast, of each element. A float that an integer type cannot hold saturates, and NaN gives 0.
template <scalar To, class V>
  requires has_elements<V>
auto cast(V x) {
  return lift(detail::conversion<To>{}, x);
}

/// For a template whose T may be a var.
template <traced_scalar To, scalar_operand V>
var<detail::host<To>> cast(V x) {
  return x;
}

/// On the host.
template <scalar To, scalar From>
constexpr To cast(From x) {
  using target = detail::number<To>;
  const auto wide = static_cast<detail::host_working<detail::number<From>>>(x);
  if constexpr (floating<From> && std::is_integral_v<target> && !std::is_same_v<target, bool>) {
    using limits = std::numeric_limits<target>;
    if (__builtin_isnan(wide)) return To{};
    if (wide <= static_cast<decltype(wide)>(limits::min())) return static_cast<To>(limits::min());
    if (wide >= static_cast<decltype(wide)>(limits::max())) return static_cast<To>(limits::max());
  }
  return static_cast<To>(static_cast<target>(wide));
}

}  // namespace kerjit
