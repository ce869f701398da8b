// OpenBLAS's y = x w^T, and how a product on the CPU is timed.
#pragma once

#include <kerjit/kerjit.hpp>

#include <functional>
#include <string>

#include "bench/support/timing.hpp"

namespace kerjit::bench::tiled {

/// OpenBLAS takes a processor that is newer than itself for an old one. If so, this starts the program again
/// with the right one.
void correct_openblas(char** argv);
std::string openblas_name();

void multiply_with_openblas(const ndarray<float, 2>& y, const ndarray<float, 2>& x,
                            const ndarray<float, 2>& w);

/// Gives the seconds of one call.
trial time_product(double multiplications, const std::function<void()>& call);

}  // namespace kerjit::bench::tiled
