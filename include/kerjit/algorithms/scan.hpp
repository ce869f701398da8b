// queue::inclusive_scan, exclusive_scan and copy_if.
#pragma once

#include <kerjit/algorithms/combiner.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

/// Inclusive if `first` is null; otherwise it points to a value of the operator's type.
void scan_arrays(queue& q, const operand& to, const formula& from, const combiner& op, const void* first);

/// The formula gives an element and then whether to keep it.
void select_elements(queue& q, const operand& to, const view<std::int64_t>& count, const formula& from);

template <class T, class To, class From, class Op>
void scan_term(queue& q, const view<To>& to, const From& from, const Op& op, const T* first) {
  static_assert(array_expression<From>, "kerjit: a scan takes an array or an expression over arrays");
  static_assert(!std::is_const_v<To>, "kerjit: a view of const elements cannot be written");
  static_assert(std::is_convertible_v<var<T>, var<To>>,
                "kerjit: the scan's results do not convert to the destination's elements");
  const auto& whole = term_of(from);
  scan_arrays(q, operand_of(to), described<term<From>, T>{whole}.template erased<To, Op>(),
              combiner_of<T>(op), first);
}

template <class Predicate>
struct tested {
  template <class V>
  auto operator()(const V& x) const {
    return pairing{}(x, predicate(x));
  }

  [[no_unique_address]] Predicate predicate;
};

}  // namespace detail

template <class To, class From, class Op>
void queue::inclusive_scan(const view<To>& to, const From& from, Op op) {
  detail::scan_term<detail::accumulator<From, To, Op>>(*this, to, from, op, nullptr);
}

template <class To, class From, class Op, class... First>
void queue::exclusive_scan(const view<To>& to, const From& from, Op op, const First&... first) {
  using sum = detail::accumulator<From, To, Op>;
  static_assert(sizeof...(First) == 1 || (sizeof...(First) == 0 && builtin_operator<Op>),
                "kerjit: an exclusive scan with your own operator needs a first value");
  static_assert(
      !(std::is_integral_v<sum> && (real<First> || ...)),
      "kerjit: this scan computes in integers, which would cut its first value short; cast one of them");
  if constexpr (sizeof...(First) == 1) {
    const auto start = (static_cast<sum>(first), ...);
    detail::scan_term(*this, to, from, op, &start);
  } else if constexpr (builtin_operator<Op>) {
    exclusive_scan(to, from, op, Op::template identity<sum>());
  }
}

template <class To, class From, class Test>
auto queue::copy_if(const view<To>& to, const From& from, const Test& test) {
  static_assert(!std::is_const_v<To>, "kerjit: a view of const elements cannot be written");
  const auto whole = [&] {
    if constexpr (array_expression<Test>) {
      return elementwise(detail::pairing{}, from, test);
    } else {
      return elementwise(detail::tested<std::decay_t<Test>>{test}, from);
    }
  }();
  auto count = detail::new_value<std::int64_t>(*this);
  detail::select_elements(*this, detail::operand_of(to), count.elements(),
                          detail::described<std::remove_const_t<decltype(whole)>, To, bool>{whole}.erased());
  return count;
}

}  // namespace kerjit
