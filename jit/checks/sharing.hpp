// Finds the accesses that cannot race, which spares the checker most of a typical kernel's.
#pragma once

#include <cstdint>
#include <vector>

#include "jit/checks/instrumenter.hpp"

namespace kerjit::jit::checks {

enum class exposure : std::uint8_t {
  none,        ///< Private memory or a table.
  if_aliased,  ///< A parameter that is only read, or of which each item touches its own element.
  unwritten,   ///< A load of work-group memory whose races, if it can have any, show elsewhere.
  full,
};

struct sharing {
  explicit sharing(const instrumenter& kernel);

  std::vector<exposure> of;  ///< By access.
  std::uint32_t local_shift = widest_shift;
  std::uint32_t global_shift = widest_shift;
};

}  // namespace kerjit::jit::checks
