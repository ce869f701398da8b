// What a launch with a reducer gives the CUDA driver.
#include <kerjit/kerjit.hpp>

#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST(reducers_on_cuda, keep_the_kernels_groups_and_add_one_overlapped_launch_and_nothing_else) {
  recording_driver driver;
  queue q{driver.gpu()};
  constexpr int n = 1 << 20;
  const buffer<float> to{q, n};
  const buffer<float> from{q, n};
  const buffer<float> sum{q, 1};
  const kernel alone{"alone", [](item<1> i, span<float> y, span<const float> x) { y[i] = x[i]; }};
  const kernel reducing{"reducing", [](item<1> i, span<float> y, span<const float> x, reducer<float> total) {
                          y[i] = x[i];
                          total.combine(x[i]);
                        }};
  q.launch(reducing, range{n}, to, from, sum);
  driver.launches.clear();
  q.launch(alone, range{n}, to, from);
  q.launch(reducing, range{n}, to, from, sum);

  ASSERT_EQ(driver.launches.size(), 3U);
  EXPECT_EQ(driver.launches[1].grid, driver.launches[0].grid);
  EXPECT_LT(driver.launches[1].grid[0] * driver.launches[1].block[0], n);
  // A fill or an allocation between them would be a full ordering point.
  EXPECT_TRUE(driver.launches[1].overlaps);
  EXPECT_TRUE(driver.launches[2].overlaps);
  EXPECT_NE(driver.launches[2].values.wait_mask, 0U);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
