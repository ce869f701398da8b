// Replaces operator new in the program that links it.
#pragma once

#include <cstddef>

namespace kerjit::test {

/// This thread's calls of operator new.
std::size_t allocations_so_far();

}  // namespace kerjit::test
