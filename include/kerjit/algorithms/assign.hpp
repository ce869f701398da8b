// queue::assign: an array expression as one kernel.
#pragma once

#include <kerjit/algorithms/expression.hpp>

#include <array>
#include <tuple>
#include <type_traits>

namespace kerjit {
namespace detail {

void assign_arrays(queue& q, list<const operand> to, const formula& from);

template <class V>
inline constexpr bool is_tuple = false;
template <class... Vs>
inline constexpr bool is_tuple<std::tuple<Vs...>> = true;

struct tupling {
  template <class... Vs>
  std::tuple<Vs...> operator()(const Vs&... xs) const {
    return {xs...};
  }
};

template <>
inline constexpr bool is_library_function<tupling> = true;

template <class Term, class... To>
void assign_term(queue& q, const Term& from, const To&... to) {
  static_assert((destination<To> && ...),
                "kerjit: assign writes to a buffer, a view or a strided_view whose elements are not const");
  if constexpr ((destination<To> && ...)) {
    const std::array<operand, sizeof...(To)> targets{operand_of(to)...};
    assign_arrays(q, {targets.data(), targets.size()},
                  described<Term, typename term<To>::value_type...>{from}.erased());
  }
}

}  // namespace detail

template <class To, class From>
void queue::assign(const To& to, const From& from) {
  if constexpr (detail::is_tuple<From>) {
    assign(to, std::apply([](const auto&... each) { return elementwise(detail::tupling{}, each...); }, from));
  } else if constexpr (detail::is_tuple<To>) {
    std::apply(
        [&](const auto&... each) {
          detail::assign_term(*this, detail::term_of(from), detail::with_strides(each)...);
        },
        to);
  } else {
    detail::assign_term(*this, detail::term_of(from), detail::with_strides(to));
  }
}

template <detail::array_term From>
auto queue::read(const From& from) {
  const auto operands = detail::operands_of(from);
  std::array<std::int64_t, From::rank> extents{};
  detail::broadcast_extents({operands.data(), operands.size()}, extents.data());
  const ndarray<detail::value_of<From>, From::rank> result{*this, extents};
  assign(result, from);
  return read(result.elements());
}

}  // namespace kerjit
