// Results that must not depend on how many cores share a launch.
#include <kerjit/kerjit.hpp>

#include <vector>

#include "runtime/device/context.hpp"
#include "tests/support/one_core.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// Of ranges that have few work-groups, but enough work to be shared.
std::vector<float> sums_on_a_new_device() {
  runtime::context own{jit::read_settings()};
  queue q{detail::access::make<device>(&own.select("cpu"))};
  const kernel add{"add", [](item<2> it, reducer<float> sum) {
                     var<float> x = cast<float>(it[0] + it[1]);
                     for (int n = 0; n < 8; ++n) x = sin(3 * x + 1);
                     sum.combine(x);
                   }};
  const buffer<float> sums{q, 6};
  for (int n = 0; n < 6; ++n) q.launch(add, range{1 + n, 15'000 / (1 + n)}, sums.subspan(n, 1));
  return q.read(sums);
}

TEST(cpu_cores, do_not_change_the_bits_of_a_reducer) {
  std::vector<float> expected;
  on_one_core([&] { expected = sums_on_a_new_device(); });
  EXPECT_EQ(sums_on_a_new_device(), expected);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
