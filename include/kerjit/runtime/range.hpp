// The shapes of launches.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace kerjit {
namespace detail {

/// Lets a deduction guide count a list of integers whose types differ, such as `{v.size(), 64}`.
struct any_integer {
  template <std::integral Integer>
  constexpr any_integer(Integer n) : value{static_cast<std::int64_t>(n)} {}

  std::int64_t value;
};

/// Throws errc::nd_range.
[[noreturn]] void refuse_range_size();

}  // namespace detail

/// One to three extents. The last dimension varies fastest.
template <std::size_t Rank>
class range {
  static_assert(Rank >= 1 && Rank <= 3, "kerjit: a range has one, two or three dimensions");

 public:
  static constexpr std::size_t rank = Rank;

  template <std::integral... Extents>
    requires(sizeof...(Extents) == Rank)
  constexpr range(Extents... extents) : extents_{static_cast<std::int64_t>(extents)...} {}

  constexpr std::int64_t operator[](std::size_t dimension) const { return extents_[dimension]; }

  /// Throws errc::nd_range if it does not fit in the result.
  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t items = 1;
    bool wraps = false;
    for (const std::int64_t extent : extents_) {
      if (extent == 0) return 0;
      wraps |= __builtin_mul_overflow(items, extent, &items);
    }
    if (wraps) detail::refuse_range_size();
    return items;
  }

  /// Fastest dimension first, as back ends take them.
  [[nodiscard]] constexpr std::array<std::int64_t, 3> by_axis(std::int64_t unused = 1) const {
    std::array<std::int64_t, 3> axes{unused, unused, unused};
    for (std::size_t axis = 0; axis < Rank; ++axis) axes[axis] = extents_[Rank - 1 - axis];
    return axes;
  }

  friend bool operator==(const range&, const range&) = default;

 private:
  std::array<std::int64_t, Rank> extents_;
};

template <std::integral... Extents>
range(Extents...) -> range<sizeof...(Extents)>;

/// All items, and the work-group that divides them: `nd_range{1024, 256}`, `nd_range{{64, 64}, {8, 8}}`.
template <std::size_t Rank>
struct nd_range {
  constexpr nd_range(range<Rank> global_size, range<Rank> local_size)
      : global{global_size}, local{local_size} {}

  range<Rank> global;
  range<Rank> local;
};

template <std::integral Global, std::integral Local>
nd_range(Global, Local) -> nd_range<1>;
template <std::size_t Rank>
nd_range(const detail::any_integer (&)[Rank], const detail::any_integer (&)[Rank]) -> nd_range<Rank>;

}  // namespace kerjit
