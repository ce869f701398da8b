// Arrays as text, and random arrays.
#include <kerjit/fmt.hpp>
#include <sstream>

#include "tests/arrays/arrays.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST(printing, lays_arrays_out_as_numpy_does) {
  queue& q = shared_queue();
  const ndarray<float, 2> x{q, {2, 2}, std::vector{0.1F, -2.0F, 30.0F, NAN}};
  EXPECT_EQ(fmt::format("{}", x), "[[0.1  -2]\n [ 30 nan]]");
  EXPECT_EQ((std::ostringstream{} << (x > 0).slice(0, all)).str(), "[ true false]");
  EXPECT_EQ(to_string(q, reshaped(iota{4}, {2, 1, 2})), "[[[0 1]]\n\n [[2 3]]]");
  EXPECT_EQ(to_string(q, reduce(iota{5}, plus{})), "10");
  EXPECT_EQ(to_string(q, iota{0}), "[]");
  EXPECT_EQ(to_string(q, iota{26}),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
  EXPECT_EQ(to_string(q, reshaped(iota{i64{1} << 40}, {-1, 2}) % 10),
            "[[0 1]\n [2 3]\n [4 5]\n ...\n [0 1]\n [2 3]\n [4 5]]");
}

TEST(random_arrays, hold_the_first_number_of_each_positions_stream) {
  queue& q = shared_queue();
  const auto expected = output_of<float>(
      6, range{6}, [](item<1> it, span<float> out) { out[it] = random_stream{7, it[0]}.uniform(); });
  EXPECT_EQ(q.read(random_uniform(7, {2, 3})), expected);
  EXPECT_EQ(q.read(random_uniform(upload(std::vector{7}), {6})), expected);
  const auto normal = random_normal(1, {100'000});
  EXPECT_NEAR(q.reduce(normal * normal, plus{}).get(), 100'000, 2000);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
