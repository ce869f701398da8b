// Batches, recorded graphs, updates and precompiling.
#include <kerjit/kerjit.hpp>

#include <functional>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// A new program for each `salt`, so that a test can count compilations.
auto make_adder(int salt) {
  return kernel{"adder", [salt](item<1> i, span<int> values) { values[i] += salt; }};
}

class graphs : public testing::Test {
 protected:
  int sum(const view<int>& values) {
    const std::vector<int> all = q.read(values);
    return std::accumulate(all.begin(), all.end(), 0);
  }
  buffer<int> zeros(std::size_t count) { return {q, std::vector<int>(count)}; }

  queue q = shared_queue();
  const kernel<void(item<1>, span<int>, var<int>)> add{
      "add", [](item<1> i, span<int> values, var<int> step) { values[i] += step; }};
  /// What it requires of a launch is known only once it has been compiled.
  const kernel<void(nd_item<1>, constant<int>)> refused_late{
      "refused_late", [](nd_item<1>, constant<int> width) { require_work_group_size({width}); }};
};

TEST_F(graphs, recording_runs_nothing_and_an_update_changes_buffers_and_ranges) {
  const auto first = zeros(1000);
  const auto second = zeros(1000);
  graph g = q.record([&] { q.launch(add, range{100}, first, 1); });
  EXPECT_EQ(g.size(), 1U);
  EXPECT_EQ(sum(first), 0);
  q.launch(g);
  g.update([&] { q.launch(add, range{1000}, second, 5); });
  q.launch(g);
  EXPECT_EQ(sum(second), 5000);
  g.update([&] { q.launch(add, range{10}, properties{global_offset{990}}, second, 100); });
  q.launch(g);
  EXPECT_EQ(sum(first), 100);
  EXPECT_EQ(sum(second), 6000);
  EXPECT_EQ(sum(second.subspan(990)), 1050);
}

TEST_F(graphs, an_update_changes_kernels_and_structure) {
  const kernel twice{"twice", [](nd_item<1> it, span<int> values) { values[it.get_global_id(0)] *= 2; }};
  const auto values = zeros(64);
  graph g = q.record([&] {
    q.launch(add, range{64}, values, 1);
    q.launch(add, range{64}, values, 2);
  });
  q.launch(g);
  g.update([&] {
    q.launch(twice, nd_range{64, 16}, values);
    q.launch(add, range{64}, values, 1);
  });
  q.launch(g);
  EXPECT_EQ(sum(values), 7 * 64);
  g.update([&] {
    q.fill(values.subspan(0, 32), 0);
    q.launch(twice, nd_range{64, 32}, values);
  });
  q.launch(g);
  g.update([] {});
  q.launch(g);
  EXPECT_EQ(sum(values), 14 * 32);
}

TEST_F(graphs, an_update_changes_work_group_memory) {
  const kernel tally{"tally",
                     [](nd_item<1> it, span<int> out, local_span<int> a, local_span<int> b, var<int> words) {
                       const auto scratch = get_work_group_scratch_memory<int>();
                       const auto id = it.get_local_id(0);
                       for (const auto n : loop(id, words, 32)) scratch[n] = 1;
                       for (const auto n : loop(id, a.size(), 32)) a[n] = 2;
                       for (const auto n : loop(id, b.size(), 32)) b[n] = 3;
                       group_barrier(it.get_group());
                       var<int> total = 0;
                       for (const auto n : loop(0, words)) total += scratch[n];
                       for (const auto n : loop(0, a.size())) total += a[n];
                       for (const auto n : loop(0, b.size())) total += b[n];
                       $if (id == 0) out[0] = total;
                     }};
  const std::vector<std::array<int, 3>> sizes{{8, 8, 8}, {8, 8, 8}, {1, 2, 3}, {9000, 5000, 1}, {0, 64, 0}};
  const auto out = zeros(sizes.size());
  graph g = q.record([] {});
  std::vector<int> expected;
  for (const auto& each : sizes) {
    g.update([&] {
      q.launch(tally, nd_range{32, 32}, properties{work_group_scratch_size{4 * each[0]}},
               out.subspan(expected.size()), local_count{each[1]}, local_count{each[2]}, each[0]);
    });
    q.launch(g);
    expected.push_back(each[0] + 2 * each[1] + 3 * each[2]);
  }
  EXPECT_EQ(q.read(out), expected);
}

TEST_F(graphs, an_update_changes_launch_properties) {
  if (!q.get_device().supports(feature::clusters)) GTEST_SKIP() << "no clusters";
  const kernel report{"report", [](nd_item<1> it, span<int> out) {
                        $if (it.get_global_id(0) == 0) out[0] = it.get_cluster_group().get_group_range(0);
                      }};
  const auto out = zeros(5);
  graph g = q.record([] {});
  const auto run = [&](int slot, int groups, auto list) {
    g.update([&] { q.launch(report, nd_range{groups, 1}, list, out.subspan(slot)); });
    q.launch(g);
  };
  run(0, 4, properties{cluster_size{2}});
  run(1, 4, properties{cluster_size{4}});
  run(2, 8, properties{cluster_size{4}});
  run(3, 1, properties{use_root_sync});
  run(4, 3, properties{});
  EXPECT_EQ(q.read(out), (std::vector{2, 4, 4, 1, 1}));
}

TEST_F(graphs, copies_and_fills_are_recorded_and_updated) {
  const buffer<double> reals{q, 6};
  const buffer<int> whole{q, 4};
  const pinned_buffer<double> out{q, 6};
  graph g = q.record([] {});
  for (const int n : {1, 2, 3}) {
    g.update([&] {
      q.fill(reals, 0.1 * n);
      q.fill(whole, -1);
      q.fill(whole.subspan(0, n), 1000 + n);
      q.copy(std::vector<double>(n, -n), reals.subspan(0, n));
      q.copy(reals, out);
    });
    q.launch(g);
    EXPECT_EQ(sum(whole), n * (1000 + n) - (4 - n));
    EXPECT_EQ(out[n - 1], -n);
    EXPECT_EQ(out[n], 0.1 * n);
  }
}

TEST_F(graphs, an_update_moves_copies_and_fills_between_kinds_of_memory_and_sizes) {
  constexpr int large = 1 << 20;
  const std::vector<view<int>> places{buffer<int>{q, 3}, pinned_buffer<int>{q, 3}, buffer<int>{q, large},
                                      pinned_buffer<int>{q, large}, buffer<int>{q, 3}};
  const buffer<int> out{q, large};
  graph g = q.record([] {});
  int value = 1000;
  for (const view<int>& place : places) {
    ++value;
    g.update([&] {
      q.fill(place, value);
      q.copy(place, out.subspan(0, place.size()));
    });
    q.launch(g);
    EXPECT_EQ(sum(out.subspan(0, place.size())), value * std::ssize(place));
  }
}

TEST_F(graphs, an_update_changes_what_a_variant_assumed) {
  const kernel reread{"reread", [](item<1> i, span<int> out, span<const int> in, span<int> seen) {
                        out[i] = in[i] + 1;
                        seen[i] = in[i];
                      }};
  const buffer<int> fives{q, std::vector<int>(1001, 5)};
  const auto other = zeros(1001);
  const auto seen = zeros(1001);
  graph g = q.record([&] { q.launch(reread, range{1000}, other, fives, seen); });
  q.launch(g);
  EXPECT_EQ(sum(seen), 5000);
  g.update([&] { q.launch(reread, range{1000}, other.subspan(1), fives, seen); });
  q.launch(g);
  EXPECT_EQ(sum(other), 6006);
  g.update([&] { q.launch(reread, range{1000}, fives, fives, seen); });
  q.launch(g);
  EXPECT_EQ(sum(seen), 6000);
}

TEST_F(graphs, a_graph_keeps_its_buffers_and_kernels_and_runs_on_other_queues) {
  const auto out = zeros(8);
  graph g;
  KJ_EXPECT_ERROR(invalid, "did not come from", q.launch(g));
  {
    queue recorder{q.get_device()};
    const buffer<int> counter{recorder, std::vector<int>(8)};
    g = recorder.record([&] {
      recorder.launch(make_adder(2), range{8}, counter);
      recorder.copy(counter, out);
    });
  }
  const buffer<int> next{q, std::vector<int>(8, 100)};
  q.launch(g);
  q.batch([&] { q.launch(g); });
  q.launch(q.record([&] {
    q.launch(g);
    q.launch(add, range{8}, out, 1);
  }));
  g = {};
  EXPECT_EQ(sum(out), 7 * 8);
}

TEST_F(graphs, a_fault_is_reported_by_the_queue_that_ran_the_graph) {
  const kernel positive{"positive", [](item<1>, var<int> n) { $assert(n > 0); }};
  const graph g = q.record([&] { q.launch(positive, range{1}, 0); });
  queue other{q.get_device()};
  other.launch(g);
  KJ_EXPECT_ERROR(device_fault, "positive", other.record_event().wait());
  q.wait();
}

TEST_F(graphs, a_failed_update_keeps_the_old_work) {
  const auto values = zeros(4);
  graph g = q.record([&] { q.launch(add, range{4}, values, 1); });
  KJ_EXPECT_ERROR(invalid, "cannot wait inside record", g.update([&] { q.wait(); }));
  KJ_EXPECT_ERROR(invalid, "inside record", g.update([&] { q.read(values); }));
  KJ_EXPECT_ERROR(invalid, "inside record", g.update([&] { q.record_event(); }));
  KJ_EXPECT_ERROR(nd_range, "required", g.update([&] { q.launch(refused_late, nd_range{8, 8}, 4); }));
  q.launch(g);
  EXPECT_EQ(sum(values), 4);
}

TEST_F(graphs, a_recording_leaves_other_threads_alone) {
  const auto values = zeros(1);
  const graph g = q.record([&] { std::jthread{[&] { q.launch(add, range{1}, values, 1); }}; });
  EXPECT_EQ(g.size(), 0U);
  EXPECT_EQ(sum(values), 1);
}

TEST_F(graphs, a_repeated_batch_follows_its_arguments_and_temporaries) {
  const auto total = zeros(100);
  for (int round = 1; round <= 5; ++round) {
    q.batch([&] {
      const buffer<int> temporary{q, 20 * round};
      q.copy(total.subspan(0, temporary.size()), temporary);
      q.batch([&] { q.launch(add, range{temporary.size()}, temporary, round); });
      q.copy(temporary, total.subspan(0, temporary.size()));
    });
  }
  EXPECT_EQ(sum(total), 20 * (1 + 4 + 9 + 16 + 25));
}

TEST_F(graphs, a_batch_keeps_the_order_for_reads_events_and_threads) {
  const auto values = zeros(1);
  queue other{q.get_device()};
  q.batch([&] {
    q.launch(add, range{1}, values, 1);
    EXPECT_EQ(sum(values), 1);
    q.fill(values, 10);
    std::jthread{[&] { q.launch(add, range{1}, values, 1); }}.join();
    other.wait_for(q.record_event());
    EXPECT_EQ(other.read(values)[0], 11);
    for (int n = 0; n < 10'000; ++n) q.launch(add, range{1}, values, 1);
  });
  EXPECT_EQ(sum(values), 10'011);
}

TEST_F(graphs, another_queues_first_use_of_a_buffer_follows_an_open_batch) {
  queue other{q.get_device()};
  const auto holding = [&](int value) {
    const buffer<int> made{q, {value - 1}};
    q.launch(add, range{1}, made, 1);
    return made;
  };
  q.batch([&] {
    EXPECT_EQ(other.read(holding(11))[0], 11);

    const auto launched = holding(22);
    other.batch([&] { other.launch(add, range{1}, launched, 100); });
    EXPECT_EQ(other.read(launched)[0], 122);

    const buffer<int> replayed{q, 1};
    const graph g = other.record([&] { other.launch(add, range{1}, replayed, 100); });
    q.fill(replayed, 33);
    other.launch(g);
    EXPECT_EQ(other.read(replayed)[0], 133);
  });
}

TEST_F(graphs, a_batch_that_fails_has_run_what_came_before) {
  const auto values = zeros(1);
  const auto interrupted = [&] {
    q.launch(add, range{1}, values, 1);
    throw std::range_error{"the user's"};
  };
  EXPECT_THROW(q.batch(interrupted), std::range_error);
  KJ_EXPECT_ERROR(nd_range, "required", q.batch([&] {
    q.launch(make_adder(10), range{1}, values);
    q.launch(refused_late, nd_range{8, 8}, 2);
    q.launch(add, range{1}, values, 1000);
  }));
  q.launch(add, range{1}, values, 100);
  EXPECT_EQ(sum(values), 111);
}

TEST_F(graphs, a_batchs_failure_concerns_its_own_thread_alone) {
  const auto values = zeros(1);
  const auto add_one = [&] { q.launch(add, range{1}, values, 1); };
  const std::vector<std::function<void()>> others{add_one, [&] { q.batch(add_one); }, [&] { q.wait(); }};
  int width = 10;
  for (const auto& other : others) {
    KJ_EXPECT_ERROR(nd_range, "required", q.batch([&] {
      q.launch(add, range{1}, values, 10);
      q.launch(refused_late, nd_range{8, 8}, ++width);
      q.launch(add, range{1}, values, 1000);
      std::jthread{[&] { EXPECT_NO_THROW(other()); }}.join();
    }));
  }
  q.batch([&] {
    std::jthread{[&] {
      KJ_EXPECT_ERROR(nd_range, "required", q.launch(refused_late, nd_range{8, 8}, 20));
      KJ_EXPECT_ERROR(nd_range, "required", q.batch([&] { q.launch(refused_late, nd_range{8, 8}, 21); }));
    }}.join();
    q.launch(add, range{1}, values, 100);
  });
  EXPECT_EQ(sum(values), 132);
}

TEST_F(graphs, precompiled_kernels_launch_without_compiling) {
  const auto values = zeros(1000);
  const auto a = make_adder(301);
  const auto b = make_adder(302);
  const auto c = make_adder(303);
  const std::uint64_t before = jit_stats().compiled;
  const compilation by_launch = q.precompile([&] { q.launch(a, range{999}, values.subspan(1)); });
  q.precompile({b, c});
  by_launch.wait();
  EXPECT_TRUE(by_launch.is_complete());
  EXPECT_EQ(jit_stats().compiled - before, 3U);
  EXPECT_EQ(sum(values), 0);

  q.launch(a, range{999}, values.subspan(1));
  q.launch(b, range{1000}, values);
  q.launch(c, range{1000}, values);
  EXPECT_EQ(sum(values), 999 * 301 + 1000 * 605);
  EXPECT_EQ(jit_stats().compiled - before, 3U);
}

TEST_F(graphs, precompile_reports_a_bad_kernel_and_keeps_the_rest) {
  const auto values = zeros(4);
  const auto good = make_adder(304);
  const compilation both = q.precompile([&] {
    q.launch(refused_late, nd_range{8, 8}, 5000);
    q.launch(good, range{4}, values);
  });
  KJ_EXPECT_ERROR(kernel_not_supported, "refused_late", both.wait());
  const std::uint64_t before = jit_stats().compiled;
  q.launch(good, range{4}, values);
  EXPECT_EQ(jit_stats().compiled, before);
  KJ_EXPECT_ERROR(invalid, "constant parameter", q.precompile({refused_late}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
