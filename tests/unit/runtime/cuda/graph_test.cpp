// The nodes and edges that graphs get: branches, loops and fused launches.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <random>
#include <thread>

#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/allocation_count.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using edges = std::vector<recorded_edge>;

class cuda_graphs : public testing::Test {
 protected:
  using mover = kernel<void(item<1>, span<float>, span<const float>)>;

  explicit cuda_graphs(support::settings configuration = without_fusion())
      : driver{90, std::move(configuration)} {}

  view<float> slot(int n) { return memory.subspan(128 * n, 64); }
  void move(int to, int from) { q.launch(brief, range{64}, slot(to), slot(from)); }
  void move_slowly(int to, int from) { q.launch(slow, range{64}, slot(to), slot(from)); }
  const edges& edges_of(detail::callback body) {
    q.record(body);
    return driver.edges;
  }

  recording_driver driver;
  queue q{driver.gpu()};
  buffer<float> memory{q, 1 << 20};
  buffer<bool> flag{q, 1};
  mover brief{"brief", [](item<1> i, span<float> to, span<const float> from) { to[i] = from[i]; }};
  mover slow{"slow", [](item<1> i, span<float> to, span<const float> from) {
               var<float> x = from[i];
               KJ_WHILE (x > 1) x = sqrt(x);
               to[i] = x;
             }};
};

TEST_F(cuda_graphs, even_two_commands_run_side_by_side_where_that_pays) {
  EXPECT_EQ(edges_of([&] {
              move_slowly(0, 1);
              move_slowly(2, 1);
              move(0, 2);
            }),
            (edges{{0, 2, false}, {1, 2, false}}));
  EXPECT_EQ(edges_of([&] {
              q.launch(brief, 1 << 19, memory.subspan(1 << 19), memory.subspan(1 << 19));
              q.copy(memory.subspan(0, 1 << 18), memory.subspan(1 << 18, 1 << 18));
            }),
            edges{});
  EXPECT_EQ(edges_of([&] {
              move(0, 1);
              move(2, 1);
            }),
            (edges{{0, 1, true}}));
  // It may be a flag for another queue.
  EXPECT_EQ(edges_of([&] {
              move(0, 1);
              q.fill(slot(2).subspan(0, 1), 1);
            }),
            (edges{{0, 1, false}}));
}

TEST_F(cuda_graphs, two_long_chains_are_two_branches_that_each_overlap) {
  const edges& found = edges_of([&] {
    for (int n = 0; n < 40; ++n) move((n / 20 * 2) + (n % 2), (n / 20 * 2) + 1 - (n % 2));
  });
  EXPECT_EQ(found.size(), 38U);
  EXPECT_TRUE(std::ranges::all_of(found, &recorded_edge::programmatic));
}

TEST_F(cuda_graphs, every_hazard_is_ordered_by_an_edge_or_a_wait) {
  std::mt19937 random{1};
  int with_branches = 0;
  for (int round = 0; round < 300; ++round) {
    const auto slots = 3 + (random() % 60);
    std::vector<std::array<int, 2>> moves(2 + (random() % 62));
    const auto slow_share = random() % 8;
    q.record([&] {
      for (auto& [to, from] : moves) {
        to = static_cast<int>(random() % slots);
        from = static_cast<int>((to + 1 + (random() % (slots - 1))) % slots);
        const auto kind = random() % 10;
        kind == 9 ? q.copy(slot(from), slot(to)) : kind < slow_share ? move_slowly(to, from) : move(to, from);
      }
    });
    // Bit n stands for command n. A launch ends only after the one that it overlaps.
    std::vector<std::uint64_t> ancestors(moves.size());
    std::vector<std::uint64_t> finished(moves.size());
    for (const recorded_edge& edge : driver.edges) {
      const std::uint64_t earlier = ancestors[edge.from] | std::uint64_t{1} << edge.from;
      ancestors[edge.to] |= earlier;
      finished[edge.to] |= edge.programmatic ? finished[edge.from] : earlier;
      ASSERT_TRUE(!edge.programmatic || std::ranges::count(driver.edges, edge.to, &recorded_edge::to) == 1);
    }
    with_branches +=
        std::ranges::any_of(driver.edges, [](const recorded_edge& e) { return e.to != e.from + 1; }) ? 1 : 0;
    for (std::size_t b = 0; b < moves.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) {
        const std::uint32_t waits = (std::ranges::count(moves[a], moves[b][0]) != 0 ? ir::wait_bit(0) : 0) |
                                    (moves[a][0] == moves[b][1] ? ir::wait_bit(1) : 0);
        const bool has_waits =
            (ancestors[b] >> a & 1U) != 0 && (waits & ~driver.nodes[b].values.wait_mask) == 0;
        ASSERT_TRUE(waits == 0 || (finished[b] >> a & 1U) != 0 || has_waits)
            << "round " << round << ": " << a << " before " << b;
      }
    }
  }
  EXPECT_GT(with_branches, 150);
}

TEST_F(cuda_graphs, a_loop_is_one_node_and_an_inner_one_is_armed_anew) {
  const edges& found = edges_of([&] {
    move(0, 1);
    q.repeat_while(flag, [&] {
      move(2, 3);
      q.repeat_while(flag, [&] { move(4, 5); });
    });
    move(6, 7);
  });
  // The loops are nodes 1 and 3, and node 4 arms the second. Their tests are nodes 7 and 6.
  EXPECT_EQ(found,
            (edges{{0, 1, false}, {4, 3, false}, {2, 4, false}, {5, 6, true}, {3, 7, false}, {1, 8, false}}));
}

TEST_F(cuda_graphs, a_direct_loop_builds_its_graph_once_and_never_waits) {
  for (int to = 1; to < 4; ++to) q.repeat_while(flag, [&] { move(to, 0); });
  EXPECT_EQ(driver.calls["cuGraphInstantiateWithFlags"], 1);
  EXPECT_EQ(driver.calls["cuGraphLaunch"], 3);
  EXPECT_EQ(driver.calls["cuStreamSynchronize"], 0);
}

TEST(cuda_graphs_without_loops, the_host_reads_the_flag_after_each_pass) {
  recording_driver driver;
  driver.version = 12020;
  driver.submitted.emplace();
  queue q{driver.gpu()};
  const buffer<bool> flags{q, {false, true, true, false}};
  driver.calls.clear();
  q.repeat_while(flags.subspan(0, 1), [&] {
    for (int n = 0; n < 3; ++n) q.copy(flags.subspan(n + 1, 1), flags.subspan(n, 1));
  });
  EXPECT_EQ(driver.calls["cuStreamSynchronize"], 3);
  EXPECT_EQ(driver.calls["cuGraphAddNode"], 0);
}

class cuda_fusion : public cuda_graphs {
 protected:
  cuda_fusion() : cuda_graphs{jit::read_settings()} {}
};

TEST_F(cuda_fusion, a_graph_gets_one_node_for_a_chain_and_few_for_many_small_launches) {
  q.record([&] {
    for (int n = 0; n < 20; ++n) move(n % 2, 1 - (n % 2));
  });
  EXPECT_EQ(driver.nodes.size(), 1U);
  q.record([&] {
    for (int n = 0; n < 100; ++n) q.launch(brief, 1 + (n % 64), slot(n), slot(100 + n));
  });
  ASSERT_EQ(driver.nodes.size(), 1U);
  EXPECT_EQ(driver.nodes[0].grid, (backend::shape{100, 1, 1}));
}

TEST_F(cuda_fusion, a_producer_joins_a_reduction_that_takes_many_groups) {
  q.record([&] {
    const buffer<float> squares{q, memory.size()};
    q.assign(squares, memory * memory);
    q.reduce_into(buffer<float>{q, 1}, squares, plus{});
  });
  EXPECT_EQ(
      std::ranges::count_if(driver.nodes, [](const recorded_launch& node) { return node.grid[0] != 0; }), 1);
}

TEST_F(cuda_fusion, a_batch_runs_apart_until_its_kernel_arrives_and_then_patches_only_what_changed) {
  const kernel scale{"scale", [](item<1> i, span<float> v, var<float> by) { v[i] *= by; }};
  const auto batch = [&](float by) {
    driver.launches.clear();
    driver.calls.clear();
    q.batch([&] {
      for (int n = 0; n < 6; ++n) q.launch(scale, 64 - (n / 3), slot(0), n == 4 ? by : 2);
    });
  };
  batch(1);
  EXPECT_EQ(driver.launches.size(), 6U);
  for (int tries = 0; tries < 5000 && driver.nodes.size() != 2; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    batch(1);
  }
  ASSERT_EQ(driver.nodes.size(), 2U);
  batch(3);
  EXPECT_EQ(driver.calls["cuGraphExecKernelNodeSetParams"], 1);
  batch(3);
  EXPECT_EQ(driver.calls["cuGraphExecKernelNodeSetParams"], 0);
  EXPECT_EQ(driver.calls["cuGraphLaunch"], 1);
}

TEST_F(cuda_fusion, a_batch_that_waits_for_its_kernel_is_not_planned_each_time) {
  const kernel shift{"shift", [](item<1> i, span<float> v) { v[i] += 17; }};
  const auto allocations_of_a_batch = [&] {
    const std::size_t before = allocations_so_far();
    q.batch([&] {
      for (int n = 0; n < 6; ++n) q.launch(shift, 64 - (n / 3), slot(0));
    });
    return allocations_so_far() - before;
  };
  std::size_t fewest_apart = SIZE_MAX;
  for (int tries = 0; tries < 10'000 && driver.nodes.size() != 2; ++tries) {
    const std::size_t made = allocations_of_a_batch();
    if (driver.nodes.size() == 6) fewest_apart = std::min(fewest_apart, made);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  ASSERT_EQ(driver.nodes.size(), 2U);
  EXPECT_LE(fewest_apart, allocations_of_a_batch());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
