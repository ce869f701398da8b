// Lesson 5: work-groups, their memory and their barrier. A matrix product in tiles.
#include <kerjit/kerjit.hpp>

#include <cstdio>
#include <vector>

namespace kj = kerjit;

constexpr int side = 16;

int main() {
  // An nd_item also knows its work-group: the items that run together and share fast memory (CUDA's block).
  const kj::kernel multiply{
      "multiply", kj::properties{kj::work_group_size<side, side>},
      [](kj::nd_item<2> it, kj::mdspan<int, 2> c, kj::mdspan<const int, 2> a, kj::mdspan<const int, 2> b) {
    kj::work_group_static<int[side][side]> a_tile;
    kj::work_group_static<int[side][side]> b_tile;
    auto y = it.get_local_id(0);
    auto x = it.get_local_id(1);
    auto row = it.get_global_id(0);
    auto column = it.get_global_id(1);

    kj::var<int> sum = 0;
    for (auto first : kj::loop(0, a.extent(1), side)) {
      // Each item fetches one element of each tile...
      a_tile[y][x] = a(row, first + x);
      b_tile[y][x] = b(first + y, column);
      kj::group_barrier(it.get_group());

      // ...and then uses those that its neighbours fetched.
      for (int k = 0; k < side; ++k) sum += a_tile[y][k] * b_tile[k][x];

      // Try it without this barrier, under KERJIT_DEVICE=cpu KERJIT_CHECK=1: the
      // error names the race's lines.
      kj::group_barrier(it.get_group());
    }
    c(row, column) = sum;
  }};

  constexpr int n = 6 * side;
  std::vector<int> left;
  std::vector<int> right;
  for (int i = 0; i < n * n; ++i) {
    left.push_back(i % 11 - 5);
    right.push_back(i % 13 - 6);
  }

  kj::queue q;
  const auto square = [](const kj::buffer<int>& elements) { return kj::strided_view{elements, {n, n}}; };
  kj::buffer<int> product{q, n * n};

  // An nd_range gives all the items, and then the work-group's shape, which must divide them.
  q.launch(multiply, kj::nd_range{{n, n}, {side, side}}, square(product), square({q, left}),
           square({q, right}));

  const std::vector<int> result = q.read(product);
  std::printf("The product of two %d x %d matrices starts with %d, %d, %d\n", n, n, result[0], result[1],
              result[2]);

  for (int i = 0; i < n * n; ++i) {
    int expected = 0;
    for (int k = 0; k < n; ++k) expected += left[i / n * n + k] * right[k * n + i % n];
    if (result[i] != expected) return 1;
  }
}
