// Arrays of more than 2^31 elements.
#include <kerjit/kerjit.hpp>

#include <cstdint>
#include <vector>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST(large_arrays, gathers_rows_and_sorts_reach_past_32_bits) {
  using byte = std::uint8_t;
  constexpr std::int64_t rows = (1 << 21) + 3;
  constexpr std::int64_t last = (rows * 1024) - 1;
  queue q = shared_queue();
  const ndarray<byte, 2> x{q, {rows, 1024}};
  const view<byte>& flat = x.elements();
  q.fill(x, byte{1});
  const buffer<std::int64_t> places{q, {last, 5, last - 1024, last - 2048, last, 6}};
  q.scatter(flat, places, buffer<byte>{q, {2, 3, 4, 6, 7, 8}});
  EXPECT_EQ(q.read(take(flat, places)), (std::vector<byte>{7, 3, 4, 6, 7, 8}));

  q.assign(x, reduce(x, maximum{}, along{1}) - x);
  EXPECT_EQ(q.read(flat.subspan(last - 1)), (std::vector<byte>{6, 0}));
  if (!on_cuda()) return;  // The CPU would take too long.
  q.sort(flat, flat);
  EXPECT_EQ(q.read(flat.subspan(last - 1022, 2)), (std::vector<byte>{6, 7}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
