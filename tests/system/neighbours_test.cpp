// What a launch must not do to the launches around it, on its own queue and on others.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <sstream>
#include <thread>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// `x`, after tens of microseconds.
var<unsigned> late(const var<unsigned>& x, const var<unsigned>& zero) {
  var<unsigned> square = x;
  for (const auto n : loop(0, 2000)) square = (square * square) + n;
  return x + (square & zero);
}

auto make_slow_writer() {
  return kernel{"slow", [](item<1> i, span<unsigned> to, var<unsigned> x, var<unsigned> zero) {
                  to[i] = late(x, zero);
                }};
}

TEST(neighbours, a_ptr_reaches_past_its_view) {
  const auto slow = make_slow_writer();
  const kernel stencil{"stencil",
                       [](item<1> i, span<unsigned> to, ptr<const unsigned> p) { to[i] = p[i - 1]; }};
  queue q;
  const buffer row{q, std::vector(65, 0U)};
  const buffer<unsigned> out{q, 64};
  for (const view<unsigned>& inner : {row.subspan(1), view{row.data() + 1, 64}, row.subspan(1, 0)}) {
    for (unsigned x = 1; x <= 10; ++x) {
      q.launch(slow, range{1}, row.subspan(0, 1), x, 0);
      q.launch(stencil, range{64}, out, inner);
      EXPECT_EQ(q.read(out)[0], x);
    }
  }
}

TEST(neighbours, two_ptrs_into_one_allocation_may_alias) {
  const kernel k{"k", [](item<1>, ptr<int> a, ptr<int> b, span<int> out) {
                   b[-1] = 7;
                   out[0] = a[0];
                 }};
  queue q;
  const buffer pair{q, std::vector{0, 0}};
  const buffer<int> out{q, 1};
  q.launch(k, range{1}, pair.subspan(0, 1), pair.subspan(1), out);
  EXPECT_EQ(q.read(out)[0], 7);
}

TEST(neighbours, a_plain_store_to_pinned_memory_follows_the_launch_before) {
  if (!on_cuda()) GTEST_SKIP() << "launches never overlap";
  const auto slow = make_slow_writer();
  const kernel tell{"tell", [](item<1>, span<unsigned> flag, var<unsigned> x) { flag[0] = x; }};
  queue q;
  const pinned_buffer<unsigned> data{q, 1};
  const pinned_buffer<unsigned> flag{q, 1};
  flag[0] = 0;
  for (unsigned x = 1; x <= 20; ++x) {
    q.launch(slow, range{1}, data, x, 0);
    q.launch(tell, range{1}, flag, x);
    while (std::atomic_ref{flag[0]} != x) {
    }
    EXPECT_EQ(std::atomic_ref{data[0]}.load(), x);
    q.wait();
  }
}

TEST(neighbours, the_earlier_launch_reports_its_failure) {
  const kernel first{"first", [](item<1>, var<unsigned> zero) { $assert(late(zero, zero + 1) == 2); }};
  const kernel second{"second", [](item<1>, var<unsigned> zero) { $assert(zero == 1); }};
  queue q;
  const graph both = q.record([&] {
    q.launch(first, range{1}, 0);
    q.launch(second, range{1}, 0);
  });
  for (int round = 0; round < 5; ++round) {
    q.launch(both);
    KJ_EXPECT_ERROR(device_fault, "\"first\"", q.wait());
  }
}

TEST(neighbours, a_large_launch_behind_a_spinner_leaves_room_for_the_queue_that_ends_the_spin) {
  if (!on_cuda()) GTEST_SKIP() << "launches never overlap";
  const kernel gate{"gate", [](item<1>, span<int> flag, var<int> wanted) {
                      var<int> patience = 1 << 22;
                      $while (atomic_ref{flag[0]}.load() != wanted) $assert(--patience != 0);
                    }};
  const kernel add{"add", [](item<1> i, span<int> y) { y[i] += 1; }};
  queue q;
  queue other;
  const buffer flag{other, std::vector{0}};
  const buffer<int> wide{q, 1 << 24};
  for (const int wanted : {0, 1, 2}) {
    const auto work = [&] {
      q.launch(gate, range{1}, flag, wanted);
      q.launch(add, range{1}, wide);
      q.launch(add, range{wide.size()}, wide);
    };
    wanted < 2 ? work() : q.launch(q.record(work));
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    if (wanted > 0) other.launch(add, range{1}, flag);
    EXPECT_NO_THROW(q.wait());
  }
}

/// The first number of each line that `work` prints.
std::vector<int> printed_by(detail::callback work) {
  testing::internal::CaptureStdout();
  EXPECT_NO_THROW(work());
  static_cast<void>(std::fflush(stdout));
  std::istringstream text{testing::internal::GetCapturedStdout()};
  std::vector<int> numbers;
  for (std::string line; std::getline(text, line);) numbers.push_back(std::stoi(line));
  return numbers;
}

TEST(printing, keeps_every_line_of_many_items_in_the_order_of_their_launches) {
  constexpr int count = 100'000;
  const kernel k{"k", [](item<1> i, var<int> first) { print("{} {}\n", first + i, 0.5); }};
  queue q;
  std::vector<int> lines = printed_by([&] {
    q.launch(k, range{count}, 0);
    q.launch(q.record([&] { q.launch(k, range{1}, count); }));
    q.wait();
  });
  ASSERT_EQ(lines.size(), count + 1U);
  std::sort(lines.begin(), lines.end() - 1);
  std::vector<int> expected(count + 1);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(lines == expected);
}

TEST(printing, says_how_many_lines_did_not_fit_and_carries_on) {
  if (!on_cuda()) GTEST_SKIP() << "the CPU prints at once";
  constexpr int count = 300'000;
  const kernel k{"k", [](item<1> i) { print("{} {} {} {} {} {} {} {}\n", i, i, i, i, i, i, i, i); }};
  queue q;
  std::string message;
  const std::vector<int> lines = printed_by([&] {
    q.launch(k, range{count});
    try {
      q.wait();
    } catch (const error& loss) {
      message = loss.what();
    }
  });
  EXPECT_NE(message.find("print lost " + std::to_string(count - lines.size()) + " lines"), std::string::npos)
      << message;
  const auto print_few = [&] {
    q.launch(k, range{1000});
    q.wait();
  };
  EXPECT_EQ(printed_by(print_few).size(), 1000U);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
