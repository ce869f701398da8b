#include "tests/support/testing.hpp"
#include "tests/system/random_work.hpp"

namespace kerjit::test {
namespace {

int launches() { return on_cuda() ? 100'000 : 2000; }

TEST(random_work, launched_directly_equals_serial_execution) {
  EXPECT_EQ(count_wrong_results(device{}, submission::direct, launches()), 0);
}

TEST(random_work, in_batches_equals_serial_execution) {
  EXPECT_EQ(count_wrong_results(device{}, submission::batched, launches()), 0);
}

TEST(random_work, in_an_updated_graph_equals_serial_execution) {
  EXPECT_EQ(count_wrong_results(device{}, submission::recorded, launches()), 0);
}

}  // namespace
}  // namespace kerjit::test
