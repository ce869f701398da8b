// The parts of an object: its scalars and pointers, and its long arrays, which stay whole and move in loops.
// Taking those apart would make a kernel's code, and its compile, as long as the array.
#pragma once

#include <kerjit/dsl/var.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>

namespace kerjit::detail {

/// std::max, without its header's weight.
constexpr std::size_t largest(std::initializer_list<std::size_t> sizes) {
  std::size_t found = 0;
  for (const std::size_t each : sizes) found = each > found ? each : found;
  return found;
}

/// About how many scalars the longest array in a traced V has; 0 if it has none.
template <class V>
inline constexpr std::size_t longest_array = 0;
template <class V>
  requires requires { V::kj_longest_array; }
inline constexpr std::size_t longest_array<V> = V::kj_longest_array;

template <class V>
concept holds_array = longest_array<V> > 0;
template <class V>
concept holds_long_array = longest_array<V> > 128;

/// An object whose arrays are not zeroed first.
template <class V>
V unset() {
  return V(initializer{.from = initializer::kind::unset});
}

/// Calls `visit` on the matching parts of several objects of one type.
template <class Visit, class V, class... Others>
void for_each_part(Visit&& visit, V& first, Others&... others) {
  if constexpr (std::is_base_of_v<leaf, V> || (holds_long_array<V> && std::is_array_v<host<V>>)) {
    visit(first, others...);
  } else {
    V::kj_zip([&](auto&... parts) { for_each_part(visit, parts...); }, first, others...);
  }
}

/// Assigns with no copy between, for objects that are one and the same or do not overlap.
template <class T>
void copy_parts(var<T>& to, const var<T>& from) {
  for_each_part([](auto& a, const auto& b) { a = b; }, to, from);
}

}  // namespace kerjit::detail
