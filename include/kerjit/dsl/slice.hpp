// What `slice` takes for each dimension, on the host and in a kernel: `all`, a `between`, or an index.
#pragma once

#include <cstddef>
#include <type_traits>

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

}  // namespace detail
}  // namespace kerjit
