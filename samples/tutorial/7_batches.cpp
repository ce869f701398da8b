// Lesson 7: many short launches, as a batch and as a graph. A glider in Conway's Life.
#include <kerjit/kerjit.hpp>

#include <cstdio>
#include <utility>
#include <vector>

namespace kj = kerjit;

constexpr int side = 32;

// Every four generations, a glider has moved one cell down and to the right.
std::vector<int> glider_after(int generations) {
  std::vector<int> cells(side * side);
  const int moved = generations / 4;
  for (const auto& [y, x] : {std::pair{0, 1}, {1, 2}, {2, 0}, {2, 1}, {2, 2}})
    cells[(y + moved) % side * side + (x + moved) % side] = 1;
  return cells;
}

int main() {
  const kj::kernel live{"live", [](kj::item<2> at, kj::mdspan<int, 2> next, kj::mdspan<const int, 2> now) {
    const auto cell = [&](int down, int right) {
      return now((at[0] + side + down) % side, (at[1] + side + right) % side);
    };
    kj::var<int> block = 0;
    for (int n = 0; n < 9; ++n) block += cell(n / 3 - 1, n % 3 - 1);
    next[at] = block == 3 || (block == 4 && cell(0, 0) == 1);
  }};

  kj::queue q;
  kj::ndarray even{q, {side, side}, glider_after(0)};
  kj::ndarray<int, 2> odd{q, even.extents()};
  const auto hundred_generations = [&] {
    for (int n = 0; n < 50; ++n) {
      q.launch(live, kj::range{side, side}, odd, even);
      q.launch(live, kj::range{side, side}, even, odd);
    }
  };

  // On a GPU, launching this kernel takes longer than running it. A batch does just what its body does, but
  // work that it has seen before is replayed as a CUDA graph, with any new arguments patched in.
  for (int n = 0; n < 3; ++n) q.batch(hundred_generations);
  if (q.read(even) != glider_after(300)) return 1;

  // Recording runs nothing. Launching the graph then skips the body's host code too.
  const kj::graph recorded = q.record(hundred_generations);
  q.launch(recorded);
  q.launch(recorded);
  const std::vector<int> cells = q.read(even);

  std::printf("After 500 generations, the glider is in the far corner for the fourth time:\n");
  for (int y = side - 4; y < side; ++y) {
    for (int x = side - 12; x < side; ++x) std::printf(" %c", cells[y * side + x] == 1 ? '#' : '.');
    std::printf("\n");
  }
  return cells == glider_after(500) ? 0 : 1;
}
