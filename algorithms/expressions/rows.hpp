// An assignment together with its reductions along the last axis. A row stays in the registers of a few
// items, of a work-group or of a cluster, so it is read once.
#pragma once

#include <span>

#include "algorithms/arrays/algorithms.hpp"

namespace kerjit::algorithms {

struct row_reduction {
  const detail::derivation* made;
  formula from;  ///< Its derived operands are earlier reductions.
};

/// Whether `assign_rows` can combine with this operator, and along this axis.
bool reduces_rows(const detail::derivation& made);

/// The reductions' sources have one shape. So do the destinations, or they have the reductions' own. Returns
/// false, having done nothing, if the rows do not fit on the chip or are not contiguous.
bool assign_rows(queue& q, const assignment& job, std::span<const row_reduction> reductions);

}  // namespace kerjit::algorithms
