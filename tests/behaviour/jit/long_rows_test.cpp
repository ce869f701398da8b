// Kernels whose items the CPU regroups: rows with every sort of edge, and grid-stride loops.
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr int reach = 8192;
constexpr int forms = 12;

/// Indices and tests that change their course within a row. `Int` and `Word` are traced or not.
template <class Int, class Word>
std::array<Int, forms> indices(const Int& y, const Int& x, const Int& n, const auto& choose) {
  using std::max, std::min;
  const Int mirrored = n - x;
  return {min(max(x - 3, Int(0)), 3 * n),
          max(mirrored + (2 * n), Int(7)),
          (x + n - 1) % n,
          (2 * x) / n,
          choose(x < 40 + y, Int(0), x - 40),
          choose(x == n, x + 100, x),
          choose(mirrored <= 2 * x, x + 1, x + 2),
          choose(3 * x < n, x, x + y),
          Int(Word(x) - Word(n) < 50U),
          Int((Word(x) - Word(n)) % 1000U),
          Int(Word(x) * 2U + Word(n)),
          ((x - 60) % 300) + 300};
}

TEST(long_rows, edges_anywhere_in_a_row_are_respected) {
  constexpr int rows = 3;
  constexpr int pitch = 2301;
  const auto input = tabulate(reach, [](int n) { return static_cast<std::uint32_t>(n) * 2654435761U; });
  const buffer<std::uint32_t> on_device = upload(input);
  const kernel k{"edges", [](item<2> it, span<std::uint32_t> out, span<const std::uint32_t> in, var<int> n) {
                   const var<int> y = it[0], x = it[1];
                   $if (x == 2 * n) $return;
                   var<std::uint32_t> sum = 0U;
                   const auto choose = [](const auto& test, const auto& a, const auto& b) {
                     return where(test, a, b);
                   };
                   for (const auto& i : indices<var<int>, var<std::uint32_t>>(y, x, n, choose))
                     sum = (sum * 3) + in[i];
                   out[(y * pitch) + x] = sum;
                 }};
  // Each edge comes to lie at every place in a vector.
  std::vector<int> sizes = tabulate(48, [](int n) { return 200 + n; });
  sizes.insert(sizes.end(), {1, 17, 1024, 2290});
  for (const int n : sizes) {
    const int first = 1 + (n % 5);
    const int end = std::min((4 * n) + 70, pitch - (n % 7));
    std::vector<std::uint32_t> expected(std::size_t{rows} * pitch);
    const buffer<std::uint32_t> out = upload(expected);
    shared_queue().launch(k, range{rows, end - first}, properties{global_offset{0, first}}, out, on_device,
                          n);
    for (int y = 0; y < rows; ++y) {
      for (int x = first; x < end; ++x) {
        std::uint32_t& sum = expected[(y * pitch) + x];
        for (const int i :
             indices<int, std::uint32_t>(y, x, n, [](bool test, int a, int b) { return test ? a : b; }))
          sum = x == 2 * n ? 0 : (sum * 3) + input.at(i);
      }
    }
    EXPECT_TRUE(shared_queue().read(out) == expected) << n;
  }
}

TEST(long_rows, a_row_of_bytes_ends_after_any_item) {
  constexpr int pitch = 140;
  const auto input = tabulate(pitch * pitch, [](int n) { return static_cast<std::uint8_t>(n % 251); });
  const buffer<std::uint8_t> on_device = upload(input);
  const kernel k{"columns",
                 [](item<2> it, span<std::uint8_t> out, span<const std::uint8_t> in, var<int> side) {
                   out[(it[0] * side) + it[1]] = in[(it[0] * side) + it[1]] + in[(it[1] * side) + it[0]];
                 }};
  for (int width = 65; width <= 129; ++width) {
    std::vector<std::uint8_t> expected(std::size_t{2} * pitch, 7);
    const buffer<std::uint8_t> out = upload(expected);
    shared_queue().launch(k, range{2, width}, out, on_device, pitch);
    for (int y = 0; y < 2; ++y) {
      for (int x = 0; x < width; ++x)
        expected[(y * pitch) + x] = input[(y * pitch) + x] + input[(x * pitch) + y];
    }
    ASSERT_TRUE(shared_queue().read(out) == expected) << width;
  }
}

TEST(grid_stride, each_item_makes_its_own_trips_even_if_its_counter_wraps_around) {
  using u32 = std::uint32_t;
  constexpr int items = 192;
  const kernel k{"trips", [](nd_item<1> it, span<u32> out, var<u32> end, var<u32> step, var<int> n) {
                   var<u32> sum = 0U;
                   $for (var<u32> i = it.get_global_id(0), i < end, i += step) sum = (sum * 3) + i;
                   $for (var<int> i = it.get_global_id(0), i < n, i += it.get_global_range(0)) {
                     $if (i == 200) $return;
                     sum = (sum * 5) + i;
                   }
                   out[it.get_global_id(0)] = sum;
                 }};
  for (const auto& [end, step] :
       {std::pair{1000U, 192U}, {70U, 3U}, {0U, 5U}, {4'000'000'000U, 3'000'000'000U}}) {
    const int n = static_cast<int>(end % 997) - 1;
    const buffer<u32> out = zeros<u32>(items);
    shared_queue().launch(k, nd_range{items, 64}, out, end, step, n);
    const auto expected = tabulate(items, [&, end = end, step = step](int id) {
      u32 sum = 0;
      for (u32 i = id; i < end; i += step) sum = (sum * 3) + i;
      for (int i = id; i < n; i += items) sum = (sum * 5) + i;
      return id == 200 % items && n > 200 ? 0 : sum;
    });
    EXPECT_TRUE(shared_queue().read(out) == expected) << end;
  }
}

TEST(grid_stride, a_loop_that_is_the_whole_kernel_visits_each_element_once) {
  const kernel k{"visit", [](nd_item<1> it, span<int> out, var<int> n) {
                   const var<int> group = it.get_group(0);
                   $for (var<int> i = it.get_global_id(0), i < n, i += it.get_global_range(0))
                     out[i] += group + 1;
                 }};
  const kernel wrapping{"wrapping", [](nd_item<1> it, span<int> out, var<unsigned> step) {
                          $for (var<unsigned> i = it.get_global_id(0), i < 4'000'000'000U, i += step)
                            out[it.get_global_id(0)] += 1;
                        }};
  for (const int groups : {1, 7, 300}) {
    const int items = 64 * groups;
    const buffer<int> out = zeros<int>(5000);
    shared_queue().launch(k, nd_range{items, 64}, out, 4990);
    EXPECT_TRUE(shared_queue().read(out) ==
                tabulate(5000, [&](int i) { return i < 4990 ? (i % items / 64) + 1 : 0; }));

    const buffer<int> trips = zeros<int>(items);
    shared_queue().launch(wrapping, nd_range{items, 64}, trips, 3'000'000'000U);
    int expected = 0;
    for (unsigned i = 0; i < 4'000'000'000U; i += 3'000'000'000U) ++expected;
    EXPECT_TRUE(shared_queue().read(trips) == std::vector(items, expected)) << groups;
  }
}

TEST(long_rows, planes_that_are_cut_into_bands_lose_no_point) {
  const kernel k{"count", [](item<3> it, mdspan<std::int64_t, 3> seen, reducer<std::int64_t> sum) {
                   seen[it] += 1;
                   sum += it[1];
                 }};
  const ndarray<std::int64_t, 3> seen{shared_queue(), {3, 211, 650}};
  const buffer<std::int64_t> sum{shared_queue(), 1};
  shared_queue().fill(seen, 0);
  shared_queue().launch(k, range{3, 211, 650}, seen, sum);
  EXPECT_TRUE(shared_queue().read(seen) == std::vector<std::int64_t>(seen.elements().size(), 1));
  EXPECT_EQ(shared_queue().read(sum)[0], 3 * 650 * (210 * 211 / 2));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
