// Softmax of rows from 128 to 131,072 columns, checked against the host.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <span>

#include "softmax.hpp"

namespace kj = kerjit;

namespace {

double worst_relative_error(std::span<const float> found, std::span<const float> row) {
  const double top = std::ranges::max(row);
  const double total = std::transform_reduce(row.begin(), row.end(), 0.0, std::plus{},
                                             [&](double x) { return std::exp(x - top); });
  double worst = 0;
  for (std::size_t n = 0; n < row.size(); ++n) {
    const double expected = std::exp(row[n] - top) / total;
    const double error = std::abs(found[n] - expected) / std::max(expected, 1e-30);
    worst = std::isnan(error) ? 1 : std::max(worst, error);
  }
  return worst;
}

}  // namespace

int main() {
  kj::queue q;
  std::mt19937 random{1};
  for (const std::size_t columns : {128, 333, 1000, 4096, 12'345, 50'257, 131'072}) {
    const std::size_t rows = q.get_device().kind() == kj::device_kind::cpu ? 3 : 101;
    // Large enough that exp would overflow without the row's maximum. The first row is mostly masked out.
    std::vector<float> scores(rows * columns);
    std::ranges::generate(scores, [&] { return std::normal_distribution<float>{100, 3}(random); });
    std::ranges::fill(std::span{scores}.subspan(5, columns - 5), -std::numeric_limits<float>::infinity());

    const kj::buffer in{q, scores};
    const kj::buffer<float> out{q, in.size()};
    softmax::rows_of{q.get_device(), static_cast<int>(columns)}(q, out, in);

    const std::vector<float> found = q.read(out);
    double worst = 0;
    for (std::size_t first = 0; first < found.size(); first += columns) {
      worst = std::max(worst, worst_relative_error(std::span{found}.subspan(first, columns),
                                                   std::span{scores}.subspan(first, columns)));
    }
    std::printf("%zu columns: within %.1e of the host\n", columns, worst);
    if (worst > 1e-5) return 1;
  }
}
