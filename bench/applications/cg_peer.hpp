// The conjugate gradient method as a loop of cuSPARSE and cuBLAS calls.
#pragma once

#include <cstdint>
#include <functional>

namespace kerjit::bench {

/// Device memory.
struct sparse_system {
  int rows;
  int entries;
  int* starts;
  int* columns;
  double* values;
  const double* b;
  double* x;
};

/// `in_graph` keeps them on the device, and launches 16 iterations at a time as a graph.
enum class scalars : std::uint8_t { on_host, on_device, in_graph };

/// Returns what runs so many iterations from x = 0, and waits for them.
std::function<void()> library_solver(const sparse_system& system, scalars place, int iterations);

}  // namespace kerjit::bench
