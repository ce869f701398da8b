// Kernels that stress the checked mode in different ways.
#pragma once

#include <kerjit/runtime/queue.hpp>

#include <functional>
#include <string_view>
#include <vector>

namespace kerjit::bench {

struct checked_case {
  std::string_view name;
  /// Makes the data for a square of this side, a multiple of 256. The result launches the kernel once.
  std::function<void()> (*prepare)(queue& q, int side);
};

std::vector<checked_case> checked_cases();

}  // namespace kerjit::bench
