// What fusion makes of some work, for tests to look at.
#pragma once

#include <kerjit/runtime/queue.hpp>

#include <cstddef>

namespace kerjit::test {

struct fused_work {
  std::size_t collected = 0;
  std::size_t commands = 0;
  std::size_t allocations = 0;  ///< That a graph would keep.
};

/// Runs nothing.
fused_work fusing(queue& q, detail::callback body);

/// Runs `body` in batches, and calls `after_each`, until its fused kernels have arrived and have run twice.
void batch_until_fused(queue& q, detail::callback body, detail::callback after_each);

}  // namespace kerjit::test
