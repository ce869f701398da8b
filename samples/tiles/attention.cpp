// Causal attention in which two heads share their keys, within a window, with a soft cap.
#include "attention.hpp"

#include "check.hpp"

namespace tiles {
namespace {

int run() {
  constexpr int length = 150;
  constexpr attention_shape shape{.width = 64, .rows = 64, .keys = 64, .window = 50, .cap = 5};
  constexpr int head_size = length * shape.width;
  const std::vector queries = noise(2 * head_size, 1);
  const std::vector keys = noise(head_size, 2);
  const std::vector values = noise(head_size, 3);

  kj::queue q;
  const kj::ndarray<bf16, 3> out{q, {2, length, shape.width}};
  q.launch(attend, kj::range{2, (length + shape.rows - 1) / shape.rows}, out,
           kj::ndarray{q, {2, length, shape.width}, queries}, kj::ndarray{q, {1, length, shape.width}, keys},
           kj::ndarray{q, {1, length, shape.width}, values}, shape);

  std::vector<double> expected;
  for (long row = 0; row < 2L * length; ++row) {
    std::vector<double> scores;
    std::vector<const bf16*> seen;
    for (long j = std::max((row % length) + 1 - shape.window, 0L); j <= row % length; ++j) {
      const double score =
          dot(&queries[row * shape.width], &keys[j * shape.width], shape.width) / std::sqrt(shape.width);
      scores.push_back(shape.cap * std::tanh(score / shape.cap));
      seen.push_back(&values[j * shape.width]);
    }
    append_mean(expected, scores, seen, shape.width);
  }
  return report("attention", q.read(out), expected);
}

}  // namespace
}  // namespace tiles

int main() { return tiles::run(); }
