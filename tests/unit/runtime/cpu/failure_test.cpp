// Work that fails on one of the CPU's threads, as a launch does that finds no memory for its work-groups.
#include <kerjit/runtime/queue.hpp>

#include "runtime/queue/queue_state.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// A queue that is ordered after it fails when it gets there.
struct failing_event final : backend::event {
  [[nodiscard]] bool is_complete() const override { return false; }
  void wait() const override { throw error{errc::memory_allocation, "a planted failure"}; }
  [[nodiscard]] double seconds_since(const event& /*start*/) const override { return 0; }
};

TEST(cpu_failures, are_reported_once_by_whichever_wait_comes_next) {
  queue q{device{"cpu"}};
  runtime::ordered_stream& stream = detail::access::state(q)->stream();
  stream.wait_for(std::make_shared<failing_event>(), stream.device());
  KJ_EXPECT_ERROR(memory_allocation, "planted", q.record_event().wait());
  q.wait();
  stream.wait_for(std::make_shared<failing_event>(), stream.device());
  KJ_EXPECT_ERROR(memory_allocation, "planted", q.wait());
  q.record_event().wait();
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
