// queue::scatter.
#pragma once

#include <kerjit/algorithms/derived.hpp>
#include <kerjit/algorithms/options.hpp>

#include <type_traits>

namespace kerjit {
namespace detail {

/// Without `op`, elements are replaced.
void scatter_arrays(queue& q, const operand& to, const formula& indices, const formula& from,
                    const combiner* op, along axis);

/// The one that is no axis, or a null pointer.
inline std::nullptr_t operator_among() { return nullptr; }
template <class First, class... Rest>
auto operator_among(const First& first, const Rest&... rest) {
  if constexpr (std::is_same_v<First, along>) {
    return operator_among(rest...);
  } else {
    static_assert((std::is_same_v<Rest, along> && ...), "kerjit: scatter takes one operator");
    return first;
  }
}

}  // namespace detail

template <class To, class Indices, class From, class... Options>
void queue::scatter(const To& to, const Indices& indices, const From& from, Options... options) {
  const auto& target = detail::with_strides(to);
  using memory = std::remove_cvref_t<decltype(target)>;
  static_assert(detail::destination<memory>,
                "kerjit: scatter writes to a buffer, a view or a strided_view whose elements are not const");
  static_assert(array_expression<Indices>, "kerjit: the indices are an array or an expression over arrays");
  detail::require_indices<Indices>();
  using element = typename memory::value_type;
  const detail::kept_term<Indices, detail::index_type_of<Indices>> places{indices};
  const auto op = detail::operator_among(options...);
  using sum = detail::running<element, std::remove_const_t<decltype(op)>>;
  const detail::kept_term<From, sum> source{from};
  const auto run = [&](const detail::combiner* combining) {
    detail::scatter_arrays(*this, detail::operand_of(target), places.description.erased(),
                           source.description.template erased<decltype(op)>(), combining,
                           detail::axis_among({0}, options...));
  };
  if constexpr (std::is_null_pointer_v<decltype(op)>) {
    run(nullptr);
  } else {
    const detail::combiner combining = detail::combiner_of<sum>(op);
    run(&combining);
  }
}

}  // namespace kerjit
