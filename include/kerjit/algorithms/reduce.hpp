// queue::reduce, reduce_into, argmin and argmax.
#pragma once

#include <kerjit/algorithms/combiner.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kerjit {

namespace detail {

/// Over all elements if `axis` is null.
void reduce_arrays(queue& q, const operand& to, const formula& from, const combiner& op, const along* axis);

/// Fills in the result's extents, with 1 on the axis, and returns their product.
std::size_t reduced_extents(const formula& from, along axis, std::int64_t* extents);

template <class T, bool FindsPosition, class To, class From, class Op, class... Axis>
void reduce_term(queue& q, const view<To>& to, const From& from, const Op& op, const Axis&... axis) {
  static_assert(sizeof...(Axis) <= 1 && (std::is_same_v<Axis, along> && ...),
                "kerjit: a reduction's last argument is along{axis}, or is left out");
  static_assert(!std::is_const_v<To>, "kerjit: a view of const elements cannot be written");
  static_assert(converts_to<var<T>, To>,
                "kerjit: the reduction's result does not convert to the destination's elements");
  const auto& whole = term_of(from);
  const std::array<const along*, 1> chosen{&axis...};
  reduce_arrays(q, operand_of(to),
                described<term<From>, T>{whole}.template erased<To, Op, std::bool_constant<FindsPosition>>(),
                combiner_of<T>(op, FindsPosition), chosen[0]);
}

/// Allocates the result of a reduction: a device_value, or with an axis a strided_view.
template <class To, class From, class... Axis>
auto new_reduction(queue& q, const From& from, const Axis&... axis) {
  static_assert(array_expression<From>, "kerjit: a reduction takes an array or an expression over arrays");
  if constexpr (sizeof...(Axis) == 0) {
    return new_value<To>(q);
  } else {
    static_assert(term<From>::rank > 0, "kerjit: a single value has no axis to reduce along");
    const auto& whole = term_of(from);
    std::array<std::int64_t, term<From>::rank> extents{};
    const std::size_t count =
        reduced_extents(described<term<From>, value_of<From>>{whole}.erased(), axis..., extents.data());
    return strided_view<To, term<From>::rank>{buffer<To>{q, count}, extents};
  }
}

template <class Op, class From, class... Axis>
auto find_position(queue& q, const From& from, const Axis&... axis) {
  static_assert(scalar<value_of<From>>, "kerjit: argmin and argmax compare numbers");
  auto result = new_reduction<std::int64_t>(q, from, axis...);
  reduce_term<common<value_of<From>>, true>(q, result.elements(), from, Op{}, axis...);
  return result;
}

}  // namespace detail

template <class To, class From, class Op, class... Axis>
void queue::reduce_into(const view<To>& to, const From& from, Op op, Axis... axis) {
  detail::reduce_term<detail::accumulator_for<From, To, Op>, false>(*this, to, from, op, axis...);
}

template <class From, class Op, class... Axis>
auto queue::reduce(const From& from, Op op, Axis... axis) {
  auto result = detail::new_reduction<detail::combined<detail::value_of<From>, Op>>(*this, from, axis...);
  reduce_into(result.elements(), from, op, axis...);
  return result;
}

template <class From, class... Axis>
auto queue::argmin(const From& from, Axis... axis) {
  return detail::find_position<minimum>(*this, from, axis...);
}

template <class From, class... Axis>
auto queue::argmax(const From& from, Axis... axis) {
  return detail::find_position<maximum>(*this, from, axis...);
}

}  // namespace kerjit
