// Arrays of random numbers, which take no memory.
#pragma once

#include <kerjit/algorithms/expression.hpp>
#include <kerjit/dsl/random.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace kerjit {
namespace detail {

template <bool IsNormal>
struct drawing {
  var<float> operator()(const var<std::uint64_t>& seed, const var<std::int64_t>& position) const {
    random_stream stream{seed, position};
    return IsNormal ? stream.normal() : stream.uniform();
  }
};

template <bool IsNormal>
inline constexpr bool is_library_function<drawing<IsNormal>> = true;

/// Throws errc::invalid for a negative extent, or too many elements.
std::int64_t count_elements(list<const std::int64_t> extents);

template <bool IsNormal, class Seed, std::size_t Rank>
auto drawn(const Seed& seed, const std::array<std::int64_t, Rank>& extents) {
  static_assert(std::is_integral_v<value_of<Seed>>,
                "kerjit: a seed is an integer, on the host or in an array");
  return elementwise(drawing<IsNormal>{}, seed,
                     reshaped(iota{count_elements({extents.data(), Rank})}, extents));
}

}  // namespace detail

// The element at row-major position n is the first float of `random_stream{seed, n}`. The seed may be an
// array, as it must be for a graph that draws anew on each run.
#define KJ_RANDOM_ARRAY(name, is_normal)                                       \
  template <class Seed, std::size_t Rank>                                      \
  auto name(const Seed& seed, const std::array<std::int64_t, Rank>& extents) { \
    return detail::drawn<is_normal>(seed, extents);                            \
  }                                                                            \
  template <class Seed, std::size_t Rank>                                      \
  auto name(const Seed& seed, const detail::any_integer(&extents)[Rank]) {     \
    return name(seed, detail::as_numbers(extents));                            \
  }
KJ_RANDOM_ARRAY(random_uniform, false)
KJ_RANDOM_ARRAY(random_normal, true)
#undef KJ_RANDOM_ARRAY

}  // namespace kerjit
