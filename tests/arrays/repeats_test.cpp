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

TEST_P(arrays, a_repeated_product_gather_or_row_has_its_own_memory_numbers_and_parts) {
  constexpr int side = 8;
  constexpr along last{-1};
  const buffer<int> places{q, {3, 0, -1, 2, 2, 7, 1, 4}};
  for (int round = 0; round < 400; ++round) {
    const auto memory = drawn<float>({3, 2 * side, side});
    const auto any = [&] {
      const int first = side * static_cast<int>(random() % 2);
      const between rows =
          round % 8 < 4 ? between{first, first + side} : between{first + side - 1, first - 1, -1};
      return memory.slice(static_cast<int>(random() % 3), rows, all);
    };
    const std::array part{any(), any(), any()};
    const auto a = static_cast<float>(round);
    const auto check = [&](const auto& e) {
      // A function of the user's makes a call be planned in full.
      const numbers expected = read(elementwise([](const var<float>& x) { return x; }, e));
      q.assign(part[0], e);
      ASSERT_TRUE(agree(read(part[0]), expected)) << round;
    };
    const auto sums = reduce(part[1] * a, plus{}, random() % 4 == 0 ? along{0} : last);
    const auto others = random() % 2 == 0 ? sums : reduce(part[2] * (a + 1), plus{}, last);
    if (round % 4 == 0) check(matmul(part[1], part[2]) + a);
    if (round % 4 == 1) check(take(part[1] + a, places, along{static_cast<int>(random() % 2)}) - part[2]);
    if (round % 4 > 1) check(part[2] + sums - (2 * others));
  }
}

TEST_P(arrays, a_repeated_call_tells_a_shared_part_from_an_equal_one) {
  const auto x = drawn<float>({4, 8}, 1, 1);
  const auto y = drawn<float>({4, 8});
  const auto sums = [&](float a) { return reduce(x * a, plus{}, along{-1}); };
  const auto first = sums(1);
  for (const auto& [second, expected] : {std::pair{first, 1.0}, {sums(2), -7.0}, {first, 1.0}}) {
    q.assign(y, x + first - second);
    EXPECT_EQ(read(y), numbers(32, expected));
  }
}

TEST_P(arrays, a_repeated_product_follows_an_operand_that_runs_backwards) {
  const auto x = drawn<float>({64, 64}, 0, 0);
  const auto y = drawn<float>({64, 64});
  for (const auto& bias : {drawn<float>({64, 64}), drawn<float>({64, 64})}) {
    const auto backwards = bias.slice(between{63, -1, -1}, all);
    q.assign(y, matmul(x, x) + backwards);
    EXPECT_EQ(read(y), read(backwards));
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
