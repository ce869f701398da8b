// The types in which reductions and scans compute, and their operators for the library.
#pragma once

#include <kerjit/algorithms/expression.hpp>

#include <type_traits>
#include <utility>

namespace kerjit::detail {

template <class T, class Op>
struct combined_type {
  static_assert(std::is_invocable_v<const Op&, const var<T>&, const var<T>&>,
                "kerjit: the operator must take two of the expression's elements, as var");
  using type = host<std::invoke_result_t<const Op&, const var<T>&, const var<T>&>>;
};

/// These give one of their operands' values, or some of its bits, so C++'s promotion would add nothing.
template <scalar T, class Op>
  requires(std::is_same_v<Op, minimum> || std::is_same_v<Op, maximum> || std::is_same_v<Op, bit_and> ||
           std::is_same_v<Op, bit_or> || std::is_same_v<Op, bit_xor>)
struct combined_type<T, Op> {
  using type = T;
};

/// What `op` makes of two T.
template <class T, class Op>
using combined = typename combined_type<T, Op>::type;

template <class Result, class To, class Op>
struct accumulator_type {
  using type = Result;
};

template <scalar Result, scalar To, builtin_operator Op>
  requires(!std::is_same_v<Result, bool>)
struct accumulator_type<Result, To, Op> {
  /// As unsigned numbers, the negative ones would be the largest.
  static constexpr bool loses_order = (std::is_same_v<Op, minimum> || std::is_same_v<Op, maximum>) &&
                                      std::is_signed_v<Result> && std::is_unsigned_v<To>;
  using wider = std::conditional_t<(sizeof(To) > sizeof(Result) && real<To> >= real<Result> && !loses_order),
                                   To, Result>;
  using type = std::conditional_t<half_precision<wider>, float, wider>;
};

/// A built-in operator computes in the destination's type if that is wider, and never in 16-bit floats.
template <class From, class To, class Op>
using accumulator = typename accumulator_type<combined<value_of<From>, Op>, To, Op>::type;

template <class T, class Op>
snapshot apply_operator(const void* op, const snapshot& earlier, const snapshot& later) {
  const auto a = earlier.as<var<T>>();
  const auto b = later.as<var<T>>();
  snapshot result;
  append_as<T>(result, (*static_cast<const Op*>(op))(a, b));
  return result;
}

/// `op` must outlive the result.
template <class T, class Op>
combiner combiner_of(const Op& op, bool finds_position = false) {
  combiner erased{&element_type_of<T>,      &apply_operator<T, Op>, &op, nullptr,
                  !is_library_function<Op>, finds_position};
  if constexpr (builtin_operator<Op> && scalar<T>) {
    erased.identity = [] { return snapshot{Op::template identity<T>()}; };
  }
  return erased;
}

}  // namespace kerjit::detail
