// The order in which the CPU runs and checks work-groups.
#pragma once

#include <cstdint>

#include "runtime/backend/command.hpp"

namespace kerjit::backend::cpu {

/// Numbers a launch's groups cluster by cluster.
struct group_numbering {
  extents groups{1, 1, 1};
  extents cluster{1, 1, 1};

  [[nodiscard]] std::uint64_t number_of(const extents& id) const;
  [[nodiscard]] extents id_of(std::uint64_t number) const;
};

}  // namespace kerjit::backend::cpu
