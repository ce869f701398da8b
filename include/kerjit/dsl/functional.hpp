// The built-in operators of reductions and scans.
#pragma once

#include <kerjit/dsl/host_math.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace kerjit {

/// The axis that a reduction runs along. A negative one counts from the end.
struct along {
  std::int64_t axis;
};

/// An operator that gives the same bits for (a, b) and (b, a), and has an identity for each number type.
template <class Op>
concept builtin_operator = requires { Op::template identity<int>(); };

namespace detail {

template <class T>
T extreme(bool highest) {
  if constexpr (floating<T>) {
    return T(highest ? std::numeric_limits<float>::infinity() : -std::numeric_limits<float>::infinity());
  } else {
    return highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
  }
}

/// Of floats, NaN if either is one. Integers keep their type if they have the same.
template <bool IsMaximum>
struct extremum {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    if constexpr (floating<common<A, B>> && scalar<A> && scalar<B>) {
      return isnan(a) || isnan(b) ? a + b : host_extremum(IsMaximum, common<A, B>(a), common<A, B>(b));
    } else if constexpr (floating<common<A, B>>) {
      return arithmetic<(IsMaximum ? ir::opcode::maximum : ir::opcode::minimum)>{}(a, b);
    } else {
      return IsMaximum ? max(a, b) : min(a, b);
    }
  }
};

}  // namespace detail

#define KJ_BUILTIN_OPERATOR(name, result, neutral)  \
  struct name {                                     \
    template <class A, class B>                     \
    auto operator()(const A& a, const B& b) const { \
      return result;                                \
    }                                               \
    template <class T>                              \
    static T identity() {                           \
      return static_cast<T>(neutral);               \
    }                                               \
  };

// clang-format off
KJ_BUILTIN_OPERATOR(plus, a + b, 0)
KJ_BUILTIN_OPERATOR(multiplies, a * b, 1)
// As in IEEE 754, the first two give NaN if there is one, and the next two pass over it.
KJ_BUILTIN_OPERATOR(minimum, lift(detail::extremum<false>{}, a, b), detail::extreme<T>(true))
KJ_BUILTIN_OPERATOR(maximum, lift(detail::extremum<true>{}, a, b), detail::extreme<T>(false))
KJ_BUILTIN_OPERATOR(minimum_number, min(a, b), detail::extreme<T>(true))
KJ_BUILTIN_OPERATOR(maximum_number, max(a, b), detail::extreme<T>(false))
KJ_BUILTIN_OPERATOR(bit_and, a & b, -1)
KJ_BUILTIN_OPERATOR(bit_or, a | b, 0)
KJ_BUILTIN_OPERATOR(bit_xor, a ^ b, 0)
KJ_BUILTIN_OPERATOR(logical_and, a && b, 1)
KJ_BUILTIN_OPERATOR(logical_or, a || b, 0)
// clang-format on

#undef KJ_BUILTIN_OPERATOR

}  // namespace kerjit
