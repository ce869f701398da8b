// A product with a bias and GELU fused into it. No size is a multiple of a tile's.
#include "linear.hpp"

#include "check.hpp"

namespace tiles {
namespace {

int run() {
  constexpr int m = 130;
  constexpr int n = 264;
  constexpr int depth = 72;
  const std::vector x = noise(m * depth, 1);
  const std::vector w = noise(n * depth, 2);
  const std::vector bias = noise(n, 3);

  kj::queue q;
  const kj::ndarray<bf16, 2> y{q, {m, n}};
  q.launch(linear_gelu, kj::range{(m + 127) / 128, (n + 255) / 256}, y, kj::ndarray{q, {m, depth}, x},
           kj::ndarray{q, {n, depth}, w}, kj::ndarray{q, {n}, bias});

  std::vector<double> expected;
  for (int i = 0; i < m * n; ++i)
    expected.push_back(
        gelu(static_cast<float>(dot(&x[i / n * depth], &w[i % n * depth], depth) + bias[i % n])));
  return report("linear", q.read(y), expected);
}

}  // namespace
}  // namespace tiles

int main() { return tiles::run(); }
