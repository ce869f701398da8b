// The optional last arguments of an algorithm, which may come in any order.
#pragma once

#include <kerjit/dsl/functional.hpp>

#include <type_traits>

namespace kerjit::detail {

template <class... Options>
along axis_among(along otherwise, const Options&... options) {
  static_assert((0 + ... + std::is_same_v<Options, along>) <= 1,
                "kerjit: there is more than one along{axis}");
  [[maybe_unused]] const auto note = [&]<class Option>(const Option& each) {
    if constexpr (std::is_same_v<Option, along>) otherwise = each;
  };
  (note(options), ...);
  return otherwise;
}

}  // namespace kerjit::detail
