// The checked mode in tile kernels.
#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST_F(checked, an_element_of_a_tile_indexes_past_the_end) {
  const kernel look_up{"look_up", [&](tile_item<1>, span<int> out, span<const int> table) {
                         const auto entry = [&](const var<int>& n) -> var<int> { BUG(return table[n]) };
                         const auto found = elementwise(entry, column_ids(256));
                         store_tile(out, {0}, found + reduce(found, plus{}));
                       }};
  q.launch(look_up, range{1}, zeros(256), zeros(255));
  EXPECT_TRUE(reports("out-of-bounds read", "index 255"));
}

TEST_F(checked_cpu, two_programs_store_tiles_that_overlap) {
  const kernel overlapping{"overlapping", [&](tile_item<1> it, span<int> out, var<int> step) {
                             store_tile(out, {it.get_id(0) * step}, column_ids(16));
                           }};
  q.launch(overlapping, range{2}, zeros(32), 16);
  EXPECT_TRUE(reports_nothing());
  q.launch(overlapping, range{2}, zeros(32), 15);
  KJ_EXPECT_ERROR(device_fault, "race", q.wait());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
