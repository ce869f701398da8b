// Counting in whole parts. Sizes are not negative, and parts are positive.
#pragma once

#include <concepts>
#include <type_traits>

namespace kerjit::ir {

template <std::integral T>
constexpr T divide_up(T size, std::type_identity_t<T> part) {
  return (size + part - 1) / part;
}

template <std::integral T>
constexpr T round_up(T size, std::type_identity_t<T> part) {
  return divide_up(size, part) * part;
}

}  // namespace kerjit::ir
