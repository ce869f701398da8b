// The CPU's work queues and their pool.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <latch>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "runtime/cpu/pool.hpp"

namespace kerjit::backend::cpu::KJ_THIS_FILE {
namespace {

using namespace std::chrono_literals;

/// Gives up after some seconds, and gives whether the condition came to hold.
bool await(const auto& holds) {
  for (int n = 0; n < 50'000 && !holds(); ++n) std::this_thread::sleep_for(100us);
  return holds();
}

class cpu_pool : public testing::TestWithParam<std::uint32_t> {
 protected:
  /// Unlike `wait`, leaves all the work to the pool.
  static void watch(const work_queue& queue) {
    while (!queue.has_reached(queue.last())) std::this_thread::sleep_for(100us);
  }

  pool threads{GetParam()};
};

TEST_P(cpu_pool, runs_each_queue_in_order_while_several_threads_wait) {
  constexpr int tasks = 1000;
  std::vector<int> expected(tasks);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<std::jthread> users;
  for (int user = 0; user < 3; ++user) {
    users.emplace_back([&] {
      const auto queue = threads.make_queue();
      std::vector<int> order;
      for (int n = 0; n < tasks; ++n) {
        const work_queue::ticket point = queue->submit([&order, n] { order.push_back(n); });
        if (n % 7 == 0) queue->wait(point);
        if (n % 100 != 1) continue;
        const std::jthread second_waiter{[&] { queue->wait(point); }};
        queue->wait(point);
      }
      queue->wait(queue->last());
      EXPECT_EQ(order, expected);
    });
  }
}

TEST_P(cpu_pool, a_caller_gets_only_so_far_ahead) {
  const auto queue = threads.make_queue();
  queue->submit([] { std::this_thread::sleep_for(50ms); });
  std::uint64_t runs = 0;
  for (work_queue::ticket n = 0; n < 3 * work_queue::max_backlog; ++n) {
    const work_queue::ticket point = queue->submit([&runs] { ++runs; });
    EXPECT_TRUE(queue->has_reached(point - std::min(point, work_queue::max_backlog)));
  }
  queue->wait(queue->last());
  EXPECT_EQ(runs, 3 * work_queue::max_backlog);
}

TEST_P(cpu_pool, runs_each_iteration_once_and_gives_no_seat_twice) {
  const auto queue = threads.make_queue();
  std::vector<std::atomic<int>> seated(queue->seats());
  for (std::size_t count = 1; count < 3000; count += 1 + (count / 20)) {
    std::vector<int> runs(count);
    queue->wait(queue->submit([&] {
      queue->parallel_for(count, count % 2 == 0 ? loop_order::any : loop_order::ascending,
                          [&](auto begin, auto end, std::uint32_t seat) {
                            EXPECT_EQ(++seated.at(seat), 1);
                            for (auto n = begin; n < end; ++n) ++runs[n];
                            --seated.at(seat);
                          });
    }));
    ASSERT_EQ(runs, std::vector<int>(count, 1));
  }
}

TEST_P(cpu_pool, finishes_the_share_of_a_thread_that_is_held_up) {
  if (threads.cores() == 1) GTEST_SKIP() << "there is no other thread";
  const auto queue = threads.make_queue();
  // Two to a share, so that each batch is one iteration.
  const std::uint64_t count = std::uint64_t{2} * threads.cores();
  for (std::uint64_t held = 0; held < count; ++held) {
    std::atomic<std::uint64_t> done = 0;
    std::uint64_t done_meanwhile = 0;
    queue->submit([&] {
      queue->parallel_for(count, loop_order::any, [&](auto begin, auto end, std::uint32_t /*seat*/) {
        if (begin == held) {
          await([&] { return done >= count - 1; });
          done_meanwhile = done;
        }
        done += end - begin;
      });
    });
    queue->wait(queue->last());
    EXPECT_EQ(done_meanwhile, count - 1);
  }
}

TEST_P(cpu_pool, hands_out_a_long_loop_in_small_batches) {
  if (threads.cores() == 1) GTEST_SKIP() << "there is no other thread";
  const auto queue = threads.make_queue();
  constexpr std::uint64_t share = 10'000;
  std::atomic<std::uint64_t> done = 0;
  std::atomic<int> small_batches = 0;
  std::atomic<int> large_batches = 0;
  queue->wait(queue->submit([&] {
    queue->parallel_for(share * threads.cores(), loop_order::any,
                        [&](auto begin, auto end, std::uint32_t /*seat*/) {
                          std::this_thread::sleep_for(100us);
                          done += end - begin;
                          ++(end - begin < share / 50 ? small_batches : large_batches);
                        });
  }));
  EXPECT_EQ(done, share * threads.cores());
  EXPECT_GT(small_batches, large_batches);
}

TEST_P(cpu_pool, lets_an_iteration_wait_for_the_one_before) {
  const auto queue = threads.make_queue();
  std::atomic<std::uint64_t> turn = 0;
  queue->submit([&] {
    queue->parallel_for(200, loop_order::ascending, [&](auto begin, auto end, std::uint32_t /*seat*/) {
      while (turn != begin) std::this_thread::yield();
      turn = end;
    });
  });
  watch(*queue);
  EXPECT_EQ(turn, 200);
}

TEST_P(cpu_pool, uses_every_core_for_long_work_that_nobody_waits_for) {
  const auto queue = threads.make_queue();
  std::vector<std::atomic<bool>> seen(threads.cores());
  const auto all_seen = [&] {
    return std::ranges::all_of(seen, [](const auto& each) { return each.load(); });
  };
  queue->submit([&] {
    queue->parallel_for(1000, loop_order::any, [&](auto /*begin*/, auto /*end*/, std::uint32_t seat) {
      seen.at(seat) = true;
      for (int n = 0; n < 200 && !all_seen(); ++n) std::this_thread::sleep_for(200us);
    });
  });
  watch(*queue);
  EXPECT_TRUE(all_seen());
}

TEST_P(cpu_pool, does_not_hold_one_queue_up_for_another) {
  const auto slow = threads.make_queue();
  const auto quick = threads.make_queue();
  std::latch started{1};
  std::latch released{1};
  slow->submit([&] {
    started.count_down();
    released.wait();
  });
  started.wait();
  quick->wait(quick->submit([&] { released.count_down(); }));
  slow->wait(slow->last());
  EXPECT_TRUE(slow->has_reached(1));
}

TEST_P(cpu_pool, starts_a_queue_that_every_core_of_a_loop_waits_for) {
  const auto first = threads.make_queue();
  const auto second = threads.make_queue();
  const std::uint64_t cores = threads.cores();
  std::atomic<std::uint64_t> waiting = 0;
  std::atomic<std::uint64_t> released = 0;
  std::atomic<bool> is_written = false;
  const std::jthread other_user{[&] {
    await([&] { return waiting >= cores || is_written; });
    second->submit([&] { is_written = true; });
  }};
  first->submit([&] {
    first->parallel_for(2 * cores, loop_order::ascending, [&](auto begin, auto end, std::uint32_t seat) {
      // Only the stand-in is left to start the other queue. Rarely it has been drawn into this one.
      if (seat == pool_seats::stand_in_seat) is_written = true;
      ++waiting;
      if (await([&] { return is_written.load(); })) released += end - begin;
    });
  });
  first->wait(first->last());
  second->wait(second->last());
  EXPECT_EQ(released, 2 * cores);
}

TEST_P(cpu_pool, reports_a_failure_once_and_goes_on) {
  const auto queue = threads.make_queue();
  bool ran = false;
  queue->submit([] { throw std::runtime_error{"first"}; });
  queue->submit([] { throw std::logic_error{"second"}; });
  queue->wait(queue->submit([&] { ran = true; }));
  EXPECT_TRUE(ran);
  EXPECT_THROW(queue->rethrow_failure(), std::runtime_error);
  EXPECT_NO_THROW(queue->rethrow_failure());
}

TEST_P(cpu_pool, sleeps_when_idle_and_wakes_for_more) {
  const auto queue = threads.make_queue();
  queue->submit([] {});
  watch(*queue);
  std::this_thread::sleep_for(20ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(50ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
  queue->submit([] {});
  watch(*queue);
}

INSTANTIATE_TEST_SUITE_P(with_cores, cpu_pool, testing::Values(1, 2, 5));

}  // namespace
}  // namespace kerjit::backend::cpu::KJ_THIS_FILE
