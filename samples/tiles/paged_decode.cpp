// Three sequences of different lengths, whose pages are shuffled.
#include "paged_decode.hpp"

#include "check.hpp"

namespace tiles {
namespace {

int run() {
  constexpr int sharing = 4;
  constexpr int page_size = page_length * head_width;
  const std::vector lengths{1, 150, 64};
  const std::vector page_table{3, -1, -1, 4, 0, 2, 1, -1, -1};
  const std::vector queries = noise(3 * sharing * head_width, 1);
  const std::vector keys = noise(5 * page_size, 2);
  const std::vector values = noise(5 * page_size, 3);

  kj::queue q;
  const kj::ndarray<bf16, 4> out{q, {3, 1, sharing, head_width}};
  q.launch(paged_decode, kj::range{3, 1}, out, kj::ndarray{q, {3, 1, sharing, head_width}, queries},
           kj::ndarray{q, {5, 1, page_length, head_width}, keys},
           kj::ndarray{q, {5, 1, page_length, head_width}, values}, kj::ndarray{q, {3, 3}, page_table},
           kj::buffer<int>{q, lengths});

  std::vector<double> expected;
  for (long row = 0; row < 3L * sharing; ++row) {
    std::vector<double> scores;
    std::vector<const bf16*> seen;
    for (int j = 0; j < lengths[row / sharing]; ++j) {
      const int at =
          (page_table[(row / sharing * 3) + (j / page_length)] * page_size) + (j % page_length * head_width);
      scores.push_back(dot(&queries[row * head_width], &keys[at], head_width) / std::sqrt(head_width));
      seen.push_back(&values[at]);
    }
    append_mean(expected, scores, seen, head_width);
  }
  return report("paged decode", q.read(out), expected);
}

}  // namespace
}  // namespace tiles

int main() { return tiles::run(); }
