// The operators of reductions and scans, for the library.
#pragma once

#include <kerjit/algorithms/expression.hpp>

#include <type_traits>
#include <utility>

namespace kerjit::detail {

/// In which `op` works from the elements of an expression towards a destination's.
template <class From, class To, class Op>
using accumulator_for = accumulator<value_of<From>, started<value_of<From>, Op>, To, Op>;

template <class T, class Op>
snapshot apply_operator(const void* op, const snapshot& earlier, const snapshot& later) {
  const auto& a = element_in<T>(earlier);
  const auto& b = element_in<T>(later);
  snapshot result;
  append_as<T>(result, (*static_cast<const Op*>(op))(a, b));
  return result;
}

/// `op` must outlive the result.
template <class T, class Op>
combiner combiner_of(const Op& op, bool finds_position = false) {
  combiner erased{&element_type_of<T>,
                  &apply_operator<T, Op>,
                  &op,
                  nullptr,
                  nullptr,
                  std::is_same_v<Op, plus> && (floating<lane_t<T>> || is_complex<T>),
                  !is_library_function<Op>,
                  finds_position,
                  &serial_of<combiner, T, Op>};
  if constexpr (has_identity<T, Op>) {
    erased.identity = [] { return snapshot{neutral_of<T, Op>()}; };
    erased.of_nothing = [] { return snapshot{identity_of<T, Op>()}; };
  }
  return erased;
}

}  // namespace kerjit::detail
