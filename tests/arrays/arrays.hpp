// The fixture of these tests, and plain arithmetic on the host to compare with.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "tests/support/kernels.hpp"

namespace kerjit::test {

using i64 = std::int64_t;
using numbers = std::vector<double>;

/// Its parameter says whether the algorithms take a GPU's layouts on any device.
class arrays : public testing::TestWithParam<bool> {
 public:
  arrays();

  /// Whole numbers from `low` to `high`.
  template <class T, std::size_t Rank>
  ndarray<T, Rank> drawn(const i64 (&extents)[Rank], int low = -3, int high = 3) {
    std::vector<T> values(std::accumulate(extents, extents + Rank, i64{1}, std::multiplies{}));
    for (T& each : values) each = T(low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1)));
    return {q, std::to_array(extents), values};
  }

  /// In row-major order.
  template <class Array>
  numbers read(const Array& array) {
    const auto values = q.read(array);
    return {values.begin(), values.end()};
  }

  queue q{shared_queue().get_device()};
  std::mt19937_64 random{1};
};

/// Names the first difference. NaN equals NaN.
testing::AssertionResult agree(const numbers& got, const numbers& expected, double tolerance = 0);

}  // namespace kerjit::test
