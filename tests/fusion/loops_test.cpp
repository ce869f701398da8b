// `repeat_while`.
#include <kerjit/kerjit.hpp>

#include <atomic>
#include <stdexcept>
#include <vector>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class loops : public testing::Test {
 protected:
  void count_to(const view<int>& counter, int end) {
    q.repeat_while(again, [&] {
      q.assign(counter, counter + 1);
      q.assign(again, counter < end);
    });
  }
  int counted() { return q.read(count)[0]; }

  queue q = shared_queue();
  const buffer<int> count{q, {0}};
  const buffer<bool> again{q, {false}};
};

TEST_F(loops, a_body_is_called_once_and_runs_at_least_once) {
  int calls = 0;
  q.repeat_while(again, [&] {
    ++calls;
    q.assign(count, count + 1);
    q.assign(again, count < 100);
  });
  EXPECT_EQ(counted(), 100);
  EXPECT_EQ(calls, 1);
  count_to(count, 0);
  q.repeat_while(again, [] {});
  EXPECT_EQ(counted(), 101);
}

TEST_F(loops, they_nest_and_hold_copies_fills_and_algorithms) {
  const buffer<int> inner{q, 1};
  const buffer<double> ones{q, 300'000};
  const buffer<double> sums{q, 300'000};
  const buffer<double> total{q, {0.0}};
  const buffer<bool> outer_again{q, 1};
  q.repeat_while(outer_again, [&] {
    q.copy(std::vector{0}, inner);
    count_to(inner, 4);
    q.fill(ones, 1);
    q.inclusive_scan(sums, ones * inner, plus{});
    q.assign(total, total + q.reduce(sums, maximum{}));
    q.assign(count, count + 1);
    q.assign(outer_again, count < 3);
  });
  EXPECT_EQ(q.read(total)[0], 3 * 4 * 300'000.0);
}

TEST_F(loops, one_keeps_its_place_in_a_batch_and_in_a_graph) {
  const auto body = [&](int end) {
    q.fill(count, 5);
    count_to(count, end);
    q.assign(count, count * 2);
  };
  for (int end = 10; end < 15; ++end) {
    q.batch([&] { body(end); });
    EXPECT_EQ(counted(), 2 * end);
  }
  graph g = q.record([&] { body(20); });
  q.launch(g);
  q.launch(g);
  EXPECT_EQ(counted(), 40);
  g.update([&] { body(30); });
  q.batch([&] { q.launch(g); });
  EXPECT_EQ(counted(), 60);
  q.repeat_while(again, [&] { q.launch(g); });
  EXPECT_EQ(counted(), 60);
}

TEST_F(loops, a_call_does_not_block) {
  const pinned_buffer<int> stop{q, 1};
  const kernel poll{"poll", [](item<1> /*it*/, span<bool> flag, span<int> signal) {
                      flag[0] =
                          atomic_ref<int, memory_order::relaxed, memory_scope::system>{signal[0]}.load() == 0;
                    }};
  stop[0] = 0;
  q.repeat_while(again, [&] { q.launch(poll, 1, again, stop); });
  const event end = q.record_event();
  EXPECT_FALSE(end.is_complete());
  std::atomic_ref{stop[0]}.store(1);
  end.wait();
}

TEST_F(loops, a_failed_assertion_ends_one) {
  const kernel step{"step", [](item<1> /*it*/, span<bool> flag, span<int> counter) {
                      flag[0] = true;
                      KJ_ASSERT(++counter[0] < 7);
                    }};
  q.repeat_while(again, [&] { q.launch(step, 1, again, count); });
  KJ_EXPECT_ERROR(device_fault, "assertion failed", q.wait());
  EXPECT_EQ(counted(), 7);

  if (setting("KERJIT_CHECK", 0) != 0) return;  // There, any kernel can fail.
  q.launch(step, 1, again, count);
  count_to(count, 20);
  KJ_EXPECT_ERROR(device_fault, "assertion failed", q.wait());
  EXPECT_EQ(counted(), 20) << "a loop that cannot fail runs to its end";
}

TEST_F(loops, a_body_that_throws_leaves_nothing_behind) {
  const auto failing = [&] {
    EXPECT_THROW(q.repeat_while(again,
                                [&] {
                                  q.fill(count, 9);
                                  throw std::runtime_error{"stop"};
                                }),
                 std::runtime_error);
    q.assign(count, count + 1);
  };
  failing();
  q.batch(failing);
  q.launch(q.record(failing));
  EXPECT_EQ(counted(), 3);
  KJ_EXPECT_ERROR(invalid, "repeat_while", q.repeat_while(again, [&] { q.read(count); }));
  KJ_EXPECT_ERROR(invalid, "a flag of one element, not 2", q.repeat_while(buffer<bool>{q, 2}, [] {}));
}

TEST_F(loops, a_value_is_carried_to_the_next_pass_in_its_memory_and_never_by_rebinding) {
  auto total = q.reduce(iota{2}, plus{});
  const auto doubling = [&](const auto& carry) {
    q.repeat_while(again, [&] {
      auto next = total;
      next = q.reduce(iota{2} * 0 + total, plus{});
      carry(next);
      q.assign(again, next < 100);
    });
  };
  KJ_EXPECT_ERROR(invalid, "q.assign(a.elements(), b)", doubling([&](const auto& next) { total = next; }));
  KJ_EXPECT_ERROR(invalid, "from outside repeat_while",
                  doubling([&](auto next) { total = std::move(next); }));
  doubling([&](const auto& next) { q.assign(total.elements(), next); });
  EXPECT_EQ(total.get(), 128);
  total = q.reduce(iota{3}, plus{});
  EXPECT_EQ(total.get(), 3);
}

TEST_F(loops, precompiling_runs_none) {
  q.precompile([&] { count_to(count, 9); }).wait();
  EXPECT_EQ(counted(), 0);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
