// The algorithms of this folder. Their formulas have no derived operands, but where it is said.
#pragma once

#include <kerjit/algorithms/histogram.hpp>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {

struct assignment {
  /// Throws errc::invalid unless the destinations have one shape, to which the formula broadcasts.
  assignment(detail::list<const operand> destinations, const formula& source);

  detail::list<const operand> to;
  formula from;
  sizes shape;
};

void assign(queue& q, const assignment& job);

/// Over all elements if `axis` is null.
void reduce(queue& q, const operand& to, const formula& from, const detail::combiner& op, const along* axis);
/// Likewise, but the results, in row-major order, are the derived operand of the epilogue. None is long.
void reduce(queue& q, const assignment& epilogue, const formula& from, const detail::combiner& op,
            const along* axis);

// As `detail::scan_arrays`, `select_elements` and `count_bins`.
void scan(queue& q, const operand& to, const formula& from, const detail::combiner& op, const void* first,
          const along* axis);
void copy_if(queue& q, const operand& to, const view<std::int64_t>& count, const formula& from);
void histogram(queue& q, const operand& counts, const formula& from, const detail::bin_range* range);

}  // namespace kerjit::algorithms
