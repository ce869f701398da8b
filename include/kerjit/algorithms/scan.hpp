// queue::inclusive_scan, exclusive_scan and copy_if.
#pragma once

#include <kerjit/algorithms/combiner.hpp>

#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

/// Inclusive if `first` is null; otherwise it points to a value of the operator's type. Over all elements if
/// `axis` is null.
void scan_arrays(queue& q, const operand& to, const formula& from, const combiner& op, const void* first,
                 const along* axis);

/// The formula gives an element and then whether to keep it.
void select_elements(queue& q, const operand& to, const view<std::int64_t>& count, const formula& from);

template <class T, class To, class From, class Op>
void scan_term(queue& q, const view<To>& to, const From& from, const Op& op, const T* first,
               const along* axis) {
  static_assert(array_expression<From>, "kerjit: a scan takes an array or an expression over arrays");
  static_assert(!std::is_const_v<To>, "kerjit: a view of const elements cannot be written");
  static_assert(converts_to<var<T>, To>,
                "kerjit: the scan's results do not convert to the destination's elements");
  const auto& whole = term_of(from);
  scan_arrays(q, operand_of(to), described<term<From>, T>{whole}.template erased<To, Op>(),
              combiner_of<T>(op), first, axis);
}

/// As `converted`, on the host.
template <class T, class V>
T converted_on_host(const V& x) {
  if constexpr (lanes_of<T>::count > 0 && alike<V, T>) {
    T result;
    for (std::size_t n = 0; n < lanes_of<T>::count; ++n) result[n] = static_cast<lane_t<T>>(x[n]);
    return result;
  } else {
    return static_cast<T>(x);
  }
}

template <class Predicate>
struct tested {
  template <class V>
  auto operator()(const V& x) const {
    return pairing{}(x, predicate(x));
  }

  [[no_unique_address]] Predicate predicate;
};

template <class To, class From, class Op, class... First>
void scan_exclusively(queue& q, const along* axis, const view<To>& to, const From& from, const Op& op,
                      const First&... first) {
  using element = value_of<From>;
  constexpr bool is_built_in = has_identity<element, Op>;
  static_assert(sizeof...(First) == 1 || (sizeof...(First) == 0 && is_built_in),
                "kerjit: an exclusive scan with your own operator needs a first value");
  if constexpr (sizeof...(First) == 1) {
    static_assert(!(std::is_integral_v<element> && std::is_integral_v<To> && (floating<First> && ...)),
                  "kerjit: this scan of integers would cut its first value short; cast one of them");
    using sum = accumulator<element, started<element, Op, std::common_type_t<First...>>, To, Op>;
    const auto start = converted_on_host<sum>(first...);
    scan_term(q, to, from, op, &start, axis);
  } else if constexpr (is_built_in) {
    const auto start = identity_of<accumulator_for<From, To, Op>, Op>();
    scan_term(q, to, from, op, &start, axis);
  }
}

/// The axis comes last.
template <class To, class From, class Op, class First>
void scan_exclusively(queue& q, const along* /*none*/, const view<To>& to, const From& from, const Op& op,
                      const First& first, const along& axis) {
  scan_exclusively(q, &axis, to, from, op, first);
}
template <class To, class From, class Op>
void scan_exclusively(queue& q, const along* /*none*/, const view<To>& to, const From& from, const Op& op,
                      const along& axis) {
  scan_exclusively(q, &axis, to, from, op);
}

}  // namespace detail

template <class To, class From, class Op, class... Axis>
void queue::inclusive_scan(const view<To>& to, const From& from, Op op, Axis... axis) {
  static_assert(sizeof...(Axis) <= 1 && (std::is_same_v<Axis, along> && ...),
                "kerjit: a scan's last argument is along{axis}, or is left out");
  const std::array<const along*, 1> chosen{&axis...};
  detail::scan_term<detail::accumulator_for<From, To, Op>>(*this, to, from, op, nullptr, chosen[0]);
}

template <class To, class From, class Op, class... Rest>
void queue::exclusive_scan(const view<To>& to, const From& from, Op op, const Rest&... first_and_axis) {
  detail::scan_exclusively(*this, nullptr, to, from, op, first_and_axis...);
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
