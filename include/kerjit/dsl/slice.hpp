// What `slice` takes for each dimension, on the host and in a kernel: `all`, a `between`, or an index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace kerjit {

// An enumerator, because a local variable of the same name would be warned of as shadowing an object.
enum class whole_dimension : bool { all };
using whole_dimension::all;

/// The indices that `loop(first, end, step)` counts. The step may be negative.
template <class First, class End, class Step>
struct between {
  First first;
  End end;
  Step step = 1;
};

template <class First, class End>
between(First, End) -> between<First, End, int>;
template <class First, class End, class Step>
between(First, End, Step) -> between<First, End, Step>;

namespace detail {

template <class Selector>
inline constexpr bool is_between = false;
template <class... Bounds>
inline constexpr bool is_between<between<Bounds...>> = true;

/// The rank that is left, as an index drops its dimension.
template <std::size_t Rank, class... Selectors>
constexpr std::size_t sliced_rank() {
  static_assert(sizeof...(Selectors) == Rank,
                "kerjit: slice takes one argument for each dimension: all, between{first, end} or an index");
  return (std::size_t{0} + ... + (is_between<Selectors> || std::is_same_v<Selectors, whole_dimension>));
}

/// Counts from the end if negative. Throws errc::invalid if there is no such axis.
std::size_t axis_index(std::int64_t axis, std::size_t rank);

template <class Numbers>
void exchange_axes(Numbers& extents, Numbers& strides, std::int64_t first, std::int64_t second) {
  const std::size_t a = axis_index(first, extents.size());
  const std::size_t b = axis_index(second, extents.size());
  std::swap(extents[a], extents[b]);
  std::swap(strides[a], strides[b]);
}

}  // namespace detail
}  // namespace kerjit
