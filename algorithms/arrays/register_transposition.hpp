// An assignment whose sources run across its destination, on the CPU. A warp reads small squares of each such
// array, transposes them by shuffles, and writes their rows.
#pragma once

#include <cstdint>

#include "algorithms/machinery/launcher.hpp"

namespace kerjit::algorithms {

/// `crossing` has a bit for each array that is contiguous along the middle part.
void transpose_in_registers(launcher& call, const iteration_space& arrays, const formula& from,
                            std::uint64_t crossing);

}  // namespace kerjit::algorithms
