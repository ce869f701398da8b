// Follows one item through a kernel, to see which barriers, shuffles and votes it comes to.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "jit/preconditions/outline.hpp"

namespace kerjit::jit {

/// A launch, or without `arguments` only the shape of its work-groups.
struct launch_shape {
  std::array<std::uint32_t, 3> local_size;
  std::array<std::int64_t, 3> groups{1, 1, 1};
  std::span<const std::byte> arguments{};

  [[nodiscard]] std::uint32_t group_items() const { return local_size[0] * local_size[1] * local_size[2]; }
};

/// What an item does at a collective, in the first trip of each loop around it.
struct attendance {
  enum class kind : std::uint8_t {
    unknown,
    absent,  ///< And not just on its way to a return.
    present,
    present_if_group_is,  ///< If a condition that is the same for the whole group allows.
  };

  kind what = kind::unknown;
  /// Over all the trips of this many loops, from the innermost, it is present so many times.
  std::uint32_t loops = 0;
  std::uint64_t times = 1;

  friend bool operator==(const attendance&, const attendance&) = default;
};

/// By collective. Items are numbered group by group.
std::vector<attendance> find_attendance(const outline& kernel, const launch_shape& launch,
                                        std::uint64_t item);

}  // namespace kerjit::jit
