// A kernel with nothing left but its collectives, and what decides who comes to them.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "jit/analysis/induction.hpp"
#include "jit/analysis/uniformity.hpp"

namespace kerjit::jit {

struct outline {
  /// The immediate of the `notify` that stands for a collective.
  struct collective {
    std::uint32_t number;
    memory_scope scope;  ///< As `attended_by` gives it.
    bool is_barrier;
    std::uint16_t reserved = 0;
  };

  explicit outline(const ir::function& kernel);
  outline(const outline&) = delete;
  outline& operator=(const outline&) = delete;
  ~outline() = default;

  std::vector<ir::value> collectives;  ///< By number; `no_value` for one that no item can reach.
  ir::function f;
  ir::region_map regions;
  uniformity spreads;
  std::map<ir::value, induction> inductions;
};

}  // namespace kerjit::jit
