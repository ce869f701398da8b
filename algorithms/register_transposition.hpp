// An assignment whose sources run across its destination, on the CPU. A warp reads eight rows' worth of each
// such array in short runs, transposes them by shuffles, and writes eight whole rows.
#pragma once

#include <cstdint>

#include "algorithms/launcher.hpp"

namespace kerjit::algorithms {

/// `crossing` has a bit for each array that is contiguous along the middle part, which is at least 8 long.
void transpose_in_registers(launcher& call, const frame& arrays, const formula& from, std::uint64_t crossing);

}  // namespace kerjit::algorithms
