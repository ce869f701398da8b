// Five rows times 4-bit weights, split over a cluster where the device has those.
#include "four_bits.hpp"

#include "check.hpp"

namespace tiles {
namespace {

int run() {
  constexpr int m = 5;
  constexpr int n = 72;
  constexpr int depth = 3 * group_size;
  const std::vector x = noise(m * depth, 1);
  const std::vector scales = noise(3 * n, 2);
  std::vector<std::int8_t> w(n * depth / 2);
  std::ranges::generate(w,
                        [random = std::mt19937{3}]() mutable { return static_cast<std::int8_t>(random()); });

  kj::queue q;
  const kj::ndarray<bf16, 2> y{q, {m, n}};
  const auto launch = [&](int parts, const auto& properties) {
    q.launch(four_bit_linear, kj::range{(n + 63) / 64, parts}, properties, y, kj::ndarray{q, {m, depth}, x},
             kj::ndarray{q, {n, depth / 2}, w}, kj::ndarray{q, {3, n}, scales}, 64, 8, parts);
  };
  q.get_device().max_cluster_size() > 1 ? launch(2, kj::properties{kj::cluster_size{1, 2}})
                                        : launch(1, kj::properties{});

  std::vector<double> expected(std::size_t{m} * n);
  for (int i = 0; i < m * n; ++i) {
    for (int k = 0; k < depth; ++k) {
      const int weight = static_cast<std::int8_t>(w[((i % n * depth) + k) / 2] * (k % 2 == 0 ? 16 : 1)) >> 4;
      expected[i] += weight * double{scales[(k / group_size * n) + (i % n)]} * x[(i / n * depth) + k];
    }
  }
  return report("four bits", q.read(y), expected);
}

}  // namespace
}  // namespace tiles

int main() { return tiles::run(); }
