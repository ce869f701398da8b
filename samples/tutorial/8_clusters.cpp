// Lesson 8: clusters, whose work-groups reach each other's memory. Each long row of a table is reversed in
// place, and its least element is taken from all.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cstdio>
#include <vector>

namespace kj = kerjit;

constexpr int items = 256;   // in a work-group
constexpr int share = 8192;  // elements that a work-group holds
constexpr int groups = 4;    // in a cluster
constexpr int columns = groups * share;

int main() {
  // A cluster holds a whole row in its work-groups' memory, so the row is read once and written once.
  const kj::kernel mirror{"mirror", [](kj::nd_item<1> it, kj::span<int> table) {
    auto cluster = it.get_cluster_group();
    auto own = table.subspan(it.get_group(0) * share, share);
    kj::work_group_static<int[share]> held;

    kj::var<int> least = own[it.get_local_id(0)];
    for (auto i : kj::loop(it.get_local_id(0), share, items)) {
      held[i] = own[i];
      least = kj::min(least, held[i]);
    }

    // The collectives of lesson 6 work on a cluster too.
    least = kj::reduce_over_group(cluster, least, kj::minimum{});

    // After the barrier, every group has filled its memory, and map_to_peer points into another's.
    kj::group_barrier(cluster);
    auto opposite = cluster.map_to_peer(&held[0], groups - 1 - cluster.get_group_linear_id());
    for (auto i : kj::loop(it.get_local_id(0), share, items)) own[i] = opposite[share - 1 - i] - least;

    // A group's memory goes when it ends, so none may end while another still reads.
    kj::group_barrier(cluster);
  }};

  kj::queue q;
  if (!q.get_device().supports(kj::feature::clusters)) {
    std::printf("Clusters need a GPU from sm_90 on, or KERJIT_DEVICE=cpu\n");
    return 77;  // CTest reports a skip
  }

  constexpr int rows = 5;
  std::vector<int> numbers;
  for (int n = 0; n < rows * columns; ++n) numbers.push_back(1000 + n * 7919 % 1'000'003);
  kj::buffer table{q, numbers};

  q.launch(mirror, kj::nd_range{rows * groups * items, items}, kj::properties{kj::cluster_size{groups}},
           table);

  const std::vector<int> result = q.read(table);
  std::printf("A row of %d was %d, %d ... and is now ... %d, %d\n", columns, numbers[0], numbers[1],
              result[columns - 2], result[columns - 1]);

  for (auto row = numbers.begin(); row != numbers.end(); row += columns) {
    const int least = *std::min_element(row, row + columns);
    std::reverse(row, row + columns);
    std::for_each(row, row + columns, [&](int& x) { x -= least; });
  }
  return result == numbers ? 0 : 1;
}
