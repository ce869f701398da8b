// A sparse, symmetric, positive definite system.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

namespace cg {

/// Compressed sparse rows.
struct host_matrix {
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
};

/// One implicit step of diffusion on a square of cells whose conductivity varies.
inline host_matrix diffusion(int side) {
  const auto conductivity = [](int a, int b) { return 100 + 50 * std::sin(a + b); };
  host_matrix m;
  for (int cell = 0; cell < side * side; ++cell) {
    const int y = cell / side;
    const int x = cell % side;
    double diagonal = 1;
    for (const int step : {-side, -1, 1, side}) diagonal += conductivity(cell, cell + step);
    for (const auto& [exists, step] :
         {std::pair{y > 0, -side}, {x > 0, -1}, {true, 0}, {x < side - 1, 1}, {y < side - 1, side}}) {
      if (!exists) continue;
      m.columns.push_back(cell + step);
      m.values.push_back(step == 0 ? diagonal : -conductivity(cell, cell + step));
    }
    m.starts.push_back(static_cast<int>(m.columns.size()));
  }
  return m;
}

inline std::vector<double> times(const host_matrix& m, const std::vector<double>& x) {
  std::vector<double> y(x.size());
  for (std::size_t row = 0; row < y.size(); ++row) {
    for (int k = m.starts[row]; k < m.starts[row + 1]; ++k) y[row] += m.values[k] * x[m.columns[k]];
  }
  return y;
}

}  // namespace cg
