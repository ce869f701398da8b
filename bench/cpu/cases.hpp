// The cases that kerjit and the OpenCL runtimes both run, and how each side times them.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <random>
#include <span>
#include <string_view>
#include <vector>

namespace kerjit::bench {

/// Every kernel takes (out, a, b, n). Shapes have the dimension that varies fastest first.
struct suite_case {
  std::string_view name;
  std::string_view kernel;
  int n;
  std::array<std::size_t, 2> global;
  std::array<std::size_t, 2> local;
  std::size_t elements;  ///< Of each of the three arrays.
};

inline constexpr suite_case empty_case{"empty", "empty", 0, {1, 1}, {1, 1}, 1};

/// The kernels on which the back end was tuned.
inline constexpr auto suite = std::to_array<suite_case>({
    {"triad_2^24", "triad", 1 << 24, {1 << 24, 1}, {256, 1}, 1 << 24},
    {"triad_2^19", "triad", 1 << 19, {1 << 19, 1}, {256, 1}, 1 << 19},
    {"reduce", "reduce", 1 << 21, {1 << 21, 1}, {256, 1}, 1 << 21},
    {"matmul", "matmul", 400, {400, 400}, {16, 16}, 160'000},
    {"softmax", "softmax", 256, {1 << 17, 1}, {128, 1}, 1 << 20},
    {"mandel", "mandel", 512, {512, 512}, {64, 4}, 1 << 18},
    {"nbody", "nbody", 2048, {2048, 1}, {256, 1}, 6144},
    {"black_scholes", "black_scholes", 1 << 19, {1 << 19, 1}, {256, 1}, 1 << 20},
    {"histogram", "histogram", 1 << 20, {1 << 16, 1}, {256, 1}, 1 << 20},
    {"gather", "gather", 131'328, {131'328, 1}, {256, 1}, 1'050'624},
});

/// Kernels of other shapes, written afterwards.
inline constexpr auto further_cases = std::to_array<suite_case>({
    {"stencil", "stencil", 1024, {1024, 1024}, {32, 8}, 1 << 20},
    {"transpose", "transpose", 1024, {1024, 256}, {32, 8}, 1 << 20},
    {"scan", "scan", 1 << 20, {1 << 20, 1}, {256, 1}, 1 << 20},
    {"bitonic_sort", "bitonic_sort", 1 << 17, {1 << 17, 1}, {256, 1}, 1 << 17},
    {"sparse_rows", "sparse_rows", 1 << 16, {1 << 16, 1}, {256, 1}, 1 << 20},
});

/// Uniform in [0, 1).
inline std::vector<float> random_input(std::size_t elements, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<float> values(elements);
  for (float& x : values) x = static_cast<float>(random() >> 8) * 0x1p-24F;
  return values;
}

/// Depends on each element's size and place, so that two sides' results can be compared.
inline double checksum(std::span<const float> values) {
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    sum += std::sqrt(std::abs(values[i])) * static_cast<double>(1 + (i % 97));
  return sum;
}

inline double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The fastest of the runs in about 20 ms, and of at least three. Other work on the cores only adds time.
inline double fastest_seconds(const auto& launch_and_wait) {
  std::vector<double> times;
  double total = 0;
  while (total < 0.02 || times.size() < 3) total += times.emplace_back(seconds_of(launch_and_wait));
  return std::ranges::min(times);
}

}  // namespace kerjit::bench
