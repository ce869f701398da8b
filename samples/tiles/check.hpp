// The inputs of the tile samples, and the host's side of their checks.
#pragma once

#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace tiles {

inline std::vector<kerjit::bfloat16> noise(int count, unsigned seed) {
  std::mt19937 random{seed};
  std::normal_distribution<float> normal;
  std::vector<kerjit::bfloat16> values(count);
  for (kerjit::bfloat16& each : values) each = kerjit::bfloat16{normal(random)};
  return values;
}

inline double dot(const kerjit::bfloat16* a, const kerjit::bfloat16* b, int count) {
  double sum = 0;
  for (int k = 0; k < count; ++k) sum += double{a[k]} * b[k];
  return sum;
}

/// Appends the mean of the rows, each of `width` values, weighted by the softmax of their scores.
inline void append_mean(std::vector<double>& to, const std::vector<double>& scores,
                        const std::vector<const kerjit::bfloat16*>& rows, int width) {
  const double top = std::ranges::max(scores);
  std::vector<double> sum(width);
  double total = 0;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    const double weight = std::exp(scores[n] - top);
    total += weight;
    for (int d = 0; d < width; ++d) sum[d] += weight * rows[n][d];
  }
  for (const double each : sum) to.push_back(each / total);
}

/// The exit status. A bfloat16 has between two and three digits.
inline int report(const char* name, const std::vector<kerjit::bfloat16>& got,
                  const std::vector<double>& expected) {
  const auto is_near = [](double x, double exact) {
    return std::abs(x - exact) <= 0.01 * (1 + std::abs(exact));
  };
  const bool agrees = std::ranges::equal(got, expected, is_near);
  std::printf("%s: %zu results %s the host's\n", name, got.size(), agrees ? "agree with" : "DIFFER from");
  return agrees ? 0 : 1;
}

}  // namespace tiles
