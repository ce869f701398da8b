#include "support/compiler_threads.hpp"
#include "tests/support/testing.hpp"
#include "tests/system/random_work.hpp"

namespace kerjit::test::KJ_THIS_FILE {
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

class random_handovers : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_cuda() && support::usable_cores() < 2)
      GTEST_SKIP() << "a queue that spins would take the only core";
  }
};

TEST_F(random_handovers, launched_directly_equal_serial_execution) {
  EXPECT_EQ(count_wrong_handovers(device{}, submission::direct, launches() / 5), 0);
}

TEST_F(random_handovers, in_batches_equal_serial_execution) {
  EXPECT_EQ(count_wrong_handovers(device{}, submission::batched, launches() / 5), 0);
}

TEST_F(random_handovers, in_updated_graphs_equal_serial_execution) {
  EXPECT_EQ(count_wrong_handovers(device{}, submission::recorded, launches() / 5), 0);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
