// Finds loads, and stores, that one wide access can replace.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::jit {

/// Accesses of one size that together cover 2, 4, 8 or 16 aligned bytes. The loads can all happen where the
/// first one does, and the stores where the last one does.
struct neighbours {
  struct member {
    ir::value access;
    std::uint32_t offset;  ///< From the start of the wide access. Several loads may share one.
  };

  ir::value base;
  std::int64_t start;  ///< In bytes from `base`.
  std::uint32_t element_bytes;
  std::uint32_t size_bytes;
  std::vector<member> members;
};

std::vector<neighbours> find_neighbours(const ir::function& f, bool disjoint);

}  // namespace kerjit::jit
