// A binary search inside a kernel.
#pragma once

#include "algorithms/machinery/value.hpp"

namespace kerjit::algorithms {

/// The first number from `low` up to `high` that passes the test, or else `high`. All later ones pass it too.
template <class Test>
index first_where(index low, index high, const Test& test) {
  unroll(1);
  KJ_WHILE (low < high) {
    const index middle = (low + high) >> 1;
    const var<bool> passes = test(middle);
    high = where(passes, middle, high);
    low = where(passes, low, middle + 1);
  }
  return low;
}

}  // namespace kerjit::algorithms
