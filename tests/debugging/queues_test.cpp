// Races between two queues, each beside the ways to order them.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class checked_queues : public checked_cpu {
 protected:
  /// Zeros that both queues have used, so that nothing orders them from now on.
  buffer<int> shared(std::size_t count) {
    const buffer<int> memory = zeros(count);
    other.fill(memory, 0);
    other.wait();
    return memory;
  }

  /// What either queue's next wait throws.
  std::string findings() {
    std::string text;
    for (queue* each : {&q, &other}) {
      try {
        each->wait();
      } catch (const error& finding) {
        text += finding.what();
      }
    }
    return text;
  }

  queue other{q.get_device()};
  kernel<void(item<1>, span<int>, var<int>)> writer{
      "writer", [this](item<1> i, span<int> a, var<int> first) { BUG(a[(2 * i) + first] = 1); }};
  kernel<void(item<1>, span<int>, span<const int>)> reader{
      "reader", [this](item<1> i, span<int> to, span<const int> a) { RIVAL(to[i] = a[2 * i]); }};
};

TEST_F(checked_queues, a_race_names_both_kernels_and_both_lines) {
  const buffer<int> data = shared(64);
  const buffer<int> out{other, 32};
  q.launch(writer, range{32}, data, 1);
  other.launch(reader, range{32}, out, data);
  EXPECT_EQ(findings(), "");
  q.launch(writer, range{1}, data, 6);
  other.launch(reader, range{32}, out, data);
  const std::string text = findings();
  for (const std::string& part : std::vector<std::string>{"data race on index 6 of argument", planted, rival,
                                                          "\"writer\"", "\"reader\"", "on another queue"})
    EXPECT_NE(text.find(part), std::string::npos) << text;
}

TEST_F(checked_queues, copies_and_fills_race_too) {
  const buffer<int> data = shared(64);
  const buffer<int> out{other, 64};
  q.launch(writer, range{32}, data, 0);
  other.copy(data, out);
  EXPECT_NE(findings().find("a copy"), std::string::npos);
  q.fill(data.subspan(0, 33), 1);
  other.fill(data.subspan(32), 2);
  EXPECT_NE(findings().find("the write by a fill of"), std::string::npos);
}

TEST_F(checked_queues, a_report_without_lines_names_algorithms_sizes_places_and_queues) {
  const buffer<int> data = shared(64);
  q.assign(data.subspan(3), data.subspan(3) + 1);
  other.copy(buffer<int>{other, 2}, data.subspan(2, 2));
  const std::string text = findings();
  for (const char* const part : {"the algorithm \"assign\"", "a copy of 8 bytes", " on queue ",
                                 "byte 12 of a buffer of 256 bytes", "on another queue, number "})
    EXPECT_NE(text.find(part), std::string::npos) << text;
  EXPECT_EQ(text.find(".cpp"), std::string::npos) << text;
}

/// The race is planted for the checked mode, not for ThreadSanitizer.
[[gnu::no_sanitize_thread, gnu::noinline]] void change_too_early(int& element) { ++element; }

TEST_F(checked_queues, the_host_must_wait_before_it_refills_pinned_memory) {
  const pinned_buffer<int> staged{q, 64};
  const buffer<int> data = shared(64);
  const kernel load{"load", [](item<1> i, span<int> to, span<const int> from) { to[i] = from[i]; }};
  const std::vector<std::function<void()>> readers{
      [&] { q.copy(staged.subspan(0, 32), data.subspan(0, 32)); },
      [&] { q.launch(load, 32, data, staged.subspan(0, 32)); }};
  const std::vector<std::function<void()>> waits{[&] { q.wait(); }, [&] { q.record_event().wait(); },
                                                 [&] { other.wait_for(q.record_event()), other.wait(); }};
  std::ranges::fill_n(staged.data(), 64, 0);
  for (const auto& read : readers) {
    for (const auto& wait : waits) {
      read();
      ++staged[32];
      wait();
      ++staged[31];
      EXPECT_EQ(findings(), "");
    }
    read();
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    change_too_early(staged[31]);
    EXPECT_NE(findings().find("the host changed that before it had waited"), std::string::npos);

    q.launch(writer, range{32}, staged, 0);
    read();
    q.fill(staged, 5);
    EXPECT_EQ(findings(), "") << "the queue's own writes are in order";
  }
  q.launch(load, 32, data, staged);
  ++staged[32];
  EXPECT_EQ(findings(), "") << "the kernel reads only the other half";
}

TEST_F(checked_queues, events_waits_and_flags_order_what_came_before_them_and_no_more) {
  const buffer<int> data = shared(64);
  const buffer<int> out{other, 32};
  const buffer<int> flag = shared(1);
  const pinned_buffer<int> pinned_flag{q, 1};
  pinned_flag[0] = 0;
  const kernel raise{"raise", [](item<1>, span<int> f, var<int> x) { atomic_ref{f[0]}.store(x); }};
  const kernel await{"await", [](item<1>, span<int> f, var<int> x) {
                       $while (atomic_ref{f[0]}.load() != x) {
                       }
                     }};
  int count = 0;
  const std::vector<std::function<void()>> ways{[&] { other.wait_for(q.record_event()); },
                                                [&] { q.wait(); },
                                                [&] { q.record_event().wait(); },
                                                [&] { q.read(flag); },
                                                [&] {
                                                  q.launch(raise, range{1}, flag, ++count);
                                                  other.launch(await, range{1}, flag, count);
                                                },
                                                [&] {
                                                  q.launch(raise, range{1}, pinned_flag, ++count);
                                                  while (std::atomic_ref{pinned_flag[0]} != count)
                                                    std::this_thread::yield();
                                                }};
  for (const auto& order : ways) {
    for (const bool writes_again : {false, true}) {
      q.launch(writer, range{32}, data, 0);
      order();
      if (writes_again) q.launch(writer, range{32}, data, 0);
      other.launch(reader, range{32}, out, data);
      EXPECT_EQ(findings().empty(), !writes_again) << &order - ways.data();
    }
  }
}

TEST_F(checked_queues, memory_that_is_freed_and_used_again_is_new) {
  const buffer<int> data = shared(64);
  for (int round = 0; round < 20; ++round) {
    for (queue* each : {&q, &other}) each->launch(reader, range{32}, buffer<int>{*each, 32}, data);
  }
  EXPECT_EQ(findings(), "");
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
