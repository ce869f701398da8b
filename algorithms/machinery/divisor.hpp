// Division by a launch's argument, as a multiplication and a shift.
#pragma once

#include "algorithms/machinery/launcher.hpp"

namespace kerjit::algorithms {

/// Whether positions fit in 31 bits, even those of items that run a little past the end.
bool has_few_elements(const sizes& shape);

struct divisor {
  /// Exact for dividends below 2^63, or if `narrow`, below 2^31. Nothing may be divided if `by` is below 2.
  static divisor passed(launcher& call, std::int64_t by, bool narrow);
  /// Leaves the quotient in `dividend`.
  index take_remainder(index& dividend) const;

  number_argument extent, multiplier, shift;
  bool is_narrow;  ///< It works in 32 bits.
};

}  // namespace kerjit::algorithms
