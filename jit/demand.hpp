// How much a compilation is wanted, which may change while it runs.
#pragma once

#include <kerjit/error.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>

namespace kerjit::jit {

enum class demand : std::uint8_t {
  none,   ///< It may be given up, by throwing anything.
  later,  ///< Nobody waits for it, so it should keep out of the way of those that somebody waits for.
  now,
};

/// Thread-safe and quick.
using demand_query = std::function<demand()>;

inline demand needed_now() { return demand::now; }

inline error given_up() { return {errc::build, "the compilation was given up"}; }

/// A program is wanted as much as the most wanted of its kernels.
demand greatest_demand(const auto& kernels, const auto& query_of) {
  demand greatest = demand::none;
  for (const auto& each : kernels) greatest = std::max(greatest, std::invoke(query_of, each)());
  return greatest;
}

}  // namespace kerjit::jit
