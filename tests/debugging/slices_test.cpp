// Planted bugs in slices, and in views with negative strides.
#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST_F(checked, a_slice_has_its_own_bounds_and_its_parents) {
  const kernel k{"k", [&](item<1>, mdspan<int, 2> m, var<int> end, var<int> at) {
                   BUG(m.slice(1, between{1, end})(at) = 1);
                 }};
  const auto upside_down = strided_view{zeros(20), {4, 5}, {-5, -1}};
  q.launch(k, 1, upside_down, 5, 3);
  EXPECT_TRUE(reports_nothing());
  EXPECT_EQ(q.read(upside_down.slice(1, 4)).front(), 1);
  q.launch(k, 1, upside_down, 3, 2);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 2, extent 2"));
  q.launch(k, 1, upside_down, 6, 0);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 5, extent 5"));
}

TEST_F(checked, a_pointer_into_a_reversed_view_may_reach_all_of_it_and_no_more) {
  const kernel k{"k", [&](item<1>, mdspan<int, 1> m, var<int> at) { BUG(m.data()[at] = 1); }};
  const auto reversed = zeros(16).slice(between{11, 3, -1});
  q.launch(k, 1, reversed, -7);
  EXPECT_TRUE(reports_nothing());
  for (const int outside : {-8, 1}) {
    q.launch(k, 1, reversed, outside);
    EXPECT_TRUE(reports("out-of-bounds write to argument 1", "extent 8"));
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
