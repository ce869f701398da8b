// The types in which reductions and scans compute, over groups and over arrays alike.
#pragma once

#include <kerjit/dsl/functional.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace kerjit::detail {

template <class T, class... Us>
concept one_of = (std::is_same_v<T, Us> || ...);

template <class Op>
concept ordering_operator = one_of<Op, minimum, maximum, minimum_number, maximum_number>;
template <class Op>
concept bitwise_operator = one_of<Op, bit_and, bit_or, bit_xor>;

/// Lets one rule serve numbers, and each lane of a vec. Anything else has no lanes.
template <class T>
struct lanes_of {
  static constexpr std::size_t count = 0;
  using type = T;
  template <class Lane>
  using with = Lane;
};
template <class T, std::size_t N>
struct lanes_of<vec<T, N>> {
  static constexpr std::size_t count = N;
  using type = T;
  template <class Lane>
  using with = vec<Lane, N>;
};

template <class T>
using lane_t = typename lanes_of<T>::type;
template <class T, class Lane>
using with_lane = typename lanes_of<T>::template with<Lane>;

/// Two numbers, or two vec of one length.
template <class A, class B>
concept alike = scalar<lane_t<A>> && scalar<lane_t<B>> && lanes_of<A>::count == lanes_of<B>::count;

/// A struct's own `*` need not commute, and has no identity that the library knows.
template <class T, class Op>
concept has_identity = builtin_operator<Op> && (scalar<lane_t<T>> || is_complex<T>);

template <class V, class T>
concept converts_to = alike<host<V>, T> || std::is_convertible_v<const V&, var<T>>;

/// As C++ converts; a vec, lane by lane.
template <class T, converts_to<T> V>
var<T> converted(const V& x) {
  if constexpr (std::is_convertible_v<const V&, var<T>>) {
    return x;
  } else {
    return cast<lane_t<T>>(var<host<V>>{x});
  }
}

/// What holds the value of a V: itself, unless it is one of Eigen's expressions, which refer to their
/// operands.
template <class V>
struct plain_type {
  using type = V;
};
template <class V>
  requires requires { typename V::PlainObject; }
struct plain_type<V> {
  using type = typename V::PlainObject;
};

template <class V>
using plain = typename plain_type<std::remove_cvref_t<V>>::type;

/// What `op` makes of two T.
template <class T, class Op>
struct combined_type {
  static_assert(std::is_invocable_v<Op&, const var<T>&, const var<T>&>,
                "kerjit: the operator must take two of the expression's elements, as var");
  using type = host<plain<std::invoke_result_t<Op&, const var<T>&, const var<T>&>>>;
};

/// These give one of their operands' values, or some of its bits, so C++'s promotion would add nothing.
template <scalar T, class Op>
  requires(ordering_operator<Op> || bitwise_operator<Op>)
struct combined_type<T, Op> {
  using type = T;
};

template <class T, class Op>
using combined = typename combined_type<T, Op>::type;

/// Holds the values of both, as far as C++'s conversions do. Where they have none, it is the first.
template <class A, class B>
struct joint_type {
  using type = A;
};
template <class A, class B>
  requires alike<A, B>
struct joint_type<A, B> {
  using type = with_lane<A, typename either_of<lane_t<A>, lane_t<B>>::type>;
};

template <class A, class B>
  requires(is_complex<B> && (scalar<A> || is_complex<A>))
struct joint_type<A, B> {
  using type = host<complex_for<A, B>>;
};

/// What `op` makes of a `First` and any number of T.
template <class T, class Op, class First>
struct started_type {
  using operand = typename joint_type<T, First>::type;
  static_assert(
      !(ordering_operator<Op> && std::is_signed_v<number<lane_t<T>>> && std::is_unsigned_v<lane_t<operand>>),
      "kerjit: beside this unsigned first value, negative elements would be the largest; cast one of them");
  // The user's operator may give less than it is given, and a scan's first result has not been through it.
  using type =
      std::conditional_t<builtin_operator<Op> || !alike<combined<operand, Op>, operand>,
                         combined<operand, Op>, typename joint_type<combined<operand, Op>, operand>::type>;
};

template <class T, class Op, class First = T>
using started = typename started_type<T, Op, host<First>>::type;

/// Where a built-in operator keeps its running `Result`: never in fewer digits than a float has.
template <class Result, class Op>
using running = std::conditional_t<builtin_operator<Op> && narrow_float<lane_t<Result>>,
                                   with_lane<Result, float>, Result>;

/// The number in which a built-in operator, which makes a `Result` of `Element`, works towards a `To`.
template <class Element, class Result, class To, class Op>
auto widened_for() {
  using target = number<To>;
  if constexpr (std::is_same_v<Result, bool> || (floating<Result> && !floating<To>)) {
    return Result{};
  } else if constexpr (!floating<Result> && floating<To> && one_of<Op, plus, multiplies>) {
    // Neither overflows where the destination would not, and both are exact for longer than a float.
    constexpr bool has_room = std::is_same_v<Op, plus> && sizeof(Element) <= 2 && sizeof(Result) <= 4;
    return std::conditional_t<has_room, std::int64_t, double>{};
  } else if constexpr (ordering_operator<Op>) {
    // As unsigned numbers, the negative ones would be the largest.
    constexpr bool keeps_order = !(std::is_signed_v<number<Result>> && std::is_unsigned_v<target>);
    return std::conditional_t<(sizeof(To) > sizeof(Result) && keeps_order), target, Result>{};
  } else if constexpr (bitwise_operator<Op>) {
    return std::conditional_t<(sizeof(To) > sizeof(Result) && !floating<To>), target, Result>{};
  } else {
    constexpr bool reaches_further =
        sizeof(To) > sizeof(Result) || (sizeof(To) == sizeof(Result) && std::is_unsigned_v<target>);
    return std::conditional_t<reaches_further, target, Result>{};
  }
}

template <class Element, class Result, class To, class Op>
struct accumulator_type {
  // The library stores a result scalar by scalar, so it must have as many as its destination.
  using type =
      std::conditional_t<described_struct<To> && converts_to<var<Result>, To>, To,
                         std::conditional_t<is_complex<To>, typename joint_type<Result, To>::type, Result>>;
};
template <class Element, class Result, class To, builtin_operator Op>
  requires alike<Result, To>
struct accumulator_type<Element, Result, To, Op> {
  using type =
      running<with_lane<Result, decltype(widened_for<lane_t<Element>, lane_t<Result>, lane_t<To>, Op>())>,
              Op>;
};

/// A built-in operator computes in a type that holds whatever its destination could.
template <class Element, class Result, class To, class Op>
using accumulator = typename accumulator_type<Element, Result, To, Op>::type;

/// `x` as a T: in each lane, if that is a vec.
template <class T>
T in_each_lane(lane_t<T> x) {
  if constexpr (lanes_of<T>::count == 0) {
    return x;
  } else {
    T all;
    for (lane_t<T>& each : all.lanes) each = x;
    return all;
  }
}

/// What a built-in operator makes of no elements.
template <class T, class Op>
T identity_of() {
  return in_each_lane<T>(Op::template identity<lane_t<T>>());
}

/// The value that changes no other. An identity of +0 would change -0, and one of infinity would replace NaN.
template <class T, class Op>
T neutral_of() {
  if constexpr (is_complex<T> && std::is_same_v<Op, plus>) {
    return -T{};
  } else if constexpr (floating<lane_t<T>> && std::is_same_v<Op, plus>) {
    return in_each_lane<T>(static_cast<lane_t<T>>(-0.0F));
  } else if constexpr (floating<lane_t<T>> && one_of<Op, minimum_number, maximum_number>) {
    return in_each_lane<T>(static_cast<lane_t<T>>(std::numeric_limits<float>::quiet_NaN()));
  } else {
    return identity_of<T, Op>();
  }
}

}  // namespace kerjit::detail
