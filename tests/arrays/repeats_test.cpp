// A call that is like an earlier one takes its launch, and nothing else of it.
#include "tests/arrays/arrays.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST_P(arrays, a_repeated_call_has_its_own_memory_numbers_and_overlaps) {
  constexpr int size = 64;
  // Starts that are a whole `size` apart are aligned alike.
  const std::array starts{0, size, 2 * size, size / 2, 1};
  for (int round = 0; round < 300; ++round) {
    const std::array memory{drawn<int>({3 * size}), drawn<int>({3 * size})};
    std::array host{q.read(memory[0]), q.read(memory[1])};
    const std::array before = host;
    std::array<std::pair<std::size_t, int>, 3> places{};
    for (auto& [which, start] : places)
      std::tie(which, start) = std::pair{random() % 2, starts.at(random() % (round < 200 ? 3 : 5))};
    const auto part = [&](int n) {
      return memory.at(places.at(n).first).elements().subspan(places.at(n).second, size);
    };
    const auto at = [&](int n, int k) { return before.at(places.at(n).first)[places.at(n).second + k]; };
    int* const expected = &host.at(places[0].first)[places[0].second];
    const auto e = (part(1) * round) - part(2) + (round + 1);
    std::array<int, size> values{};
    for (int k = 0; k < size; ++k) values.at(k) = (at(1, k) * round) - at(2, k) + round + 1;
    if (round % 3 == 0) {
      q.assign(part(0), e);
      std::ranges::copy(values, expected);
    } else if (round % 3 == 1) {
      q.exclusive_scan(part(0), e, plus{}, -round);
      std::exclusive_scan(values.begin(), values.end(), expected, -round);
    } else {
      q.reduce_into(part(0).subspan(0, 1), e, plus{});
      *expected = std::accumulate(values.begin(), values.end(), 0);
    }
    ASSERT_EQ((std::array{q.read(memory[0]), q.read(memory[1])}), host) << round;
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
