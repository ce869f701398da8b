// The algorithms in the shapes that they take on a GPU. The kernels are compiled by the real NVRTC.
#include <kerjit/kerjit.hpp>

#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/allocation_count.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST(cuda_algorithms, a_repeated_call_is_one_launch_and_allocates_nothing) {
  recording_driver driver;
  queue q{driver.gpu()};
  const buffer<float> x{q, 1 << 20};
  const buffer<float> y{q, x.size()};
  const buffer<int> keys{q, x.size()};
  const buffer<std::uint32_t> counts{q, 256};
  const strided_view square{x, {1024, 1024}};
  const auto run_all = [&](float a) {
    q.assign(y, a * x + sin(y));
    q.assign(strided_view{y, {1024, 1024}}, transposed(square));
    std::ignore = q.reduce(x, plus{});
    q.reduce_into(y.subspan(0, 1024), square, maximum{}, along{0});
    q.inclusive_scan(y, x, plus{});
    q.inclusive_scan(y.subspan(1), x.subspan(1), plus{});
    q.copy_if(y, x, x > a);
    q.histogram(counts, keys);
  };
  run_all(1);
  driver.launches.clear();
  const std::size_t before = allocations_so_far();
  run_all(2);
  EXPECT_EQ(allocations_so_far(), before);
  EXPECT_EQ(driver.launches.size(), 8U);
}

TEST(cuda_algorithms, an_expression_shares_one_launch_with_its_rows_product_or_gather) {
  for (const int architecture : {75, 90}) {
    recording_driver driver{architecture};
    queue q{driver.gpu()};
    const auto launches_of = [&](const auto& to, const auto& from) {
      driver.launches.clear();
      q.assign(to, from);
      return driver.launches.size();
    };
    const ndarray<half, 2> x{q, {4096, 4096}};
    const ndarray<half, 2> y{q, x.extents()};
    const ndarray<float, 2> wide{q, {64, 131'072}};
    const auto e = exp(wide - reduce(wide, maximum{}, along{1}));
    EXPECT_EQ(launches_of(wide, e / reduce(e, plus{}, along{1})), architecture == 90 ? 1U : 3U);
    EXPECT_EQ(launches_of(y, tanh(matmul(x, x)) * matmul(x, transposed(x)) + y), 1U);
    EXPECT_EQ(launches_of(y, take(x, iota{4096}) * 2), 1U);
    EXPECT_EQ(launches_of(y.slice(0, all), matmul(x, x.slice(0, all)) + 1), 1U);
  }
}

TEST(cuda_algorithms, a_large_histogram_takes_a_cluster_where_there_are_any) {
  for (const int architecture : {80, 90}) {
    recording_driver driver{architecture};
    queue q{driver.gpu()};
    q.histogram(buffer<std::uint32_t>{q, 131'072}, buffer<int>{q, 1 << 22});
    EXPECT_EQ(driver.launches.back().cluster[0], architecture == 90 ? 3U : 0U);
    EXPECT_EQ(driver.launches.back().dynamic_bytes, 4 * 43'691U);
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
