// What reaches the CUDA driver. The kernels are compiled by the real NVRTC.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <functional>

#include "jit/engine/engine.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/allocation_count.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using backend::shape;
constexpr std::uint32_t to_bit = ir::wait_bit(0);
constexpr std::uint32_t from_bit = ir::wait_bit(1);

auto make_move() {
  return kernel{"move", [](item<1> i, span<float> to, span<const float> from) { to[i] = from[i]; }};
}

class cuda_driver : public testing::Test {
 protected:
  /// Slots are far enough apart not to share a tracked range.
  view<float> slot(int n) { return memory.subspan(128 * n, 64); }

  const recorded_launch& move(int to, int from) {
    q.launch(mover, range{64}, slot(to), slot(from));
    return last();
  }
  void queue_move(int to, int from) { q.launch(mover, range{64}, slot(to), slot(from)); }
  const recorded_launch& last() { return driver.launches.back(); }

  recording_driver driver;
  queue q{driver.gpu()};
  buffer<float> memory{q, 1 << 20};
  decltype(make_move()) mover = make_move();
  kernel<void(nd_item<3>)> grouped{"grouped", [](nd_item<3>) {}};
};

TEST_F(cuda_driver, the_last_dimension_is_x_and_properties_become_attributes) {
  q.launch(grouped, nd_range{{16, 16, 16}, {8, 4, 2}},
           properties{cluster_size{1, 2, 4}, global_offset{1, 2, 3}, work_group_scratch_size{70'000}});
  EXPECT_EQ(last().block, (shape{2, 4, 8}));
  EXPECT_EQ(last().grid, (shape{8, 4, 2}));
  EXPECT_EQ(last().cluster, (shape{4, 2, 1}));
  EXPECT_EQ(last().values.global_offset, (backend::extents{3, 2, 1}));
  EXPECT_EQ(last().dynamic_bytes, 70'000U);
  EXPECT_FALSE(last().cooperative);
  EXPECT_EQ(driver.function_attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
            driver.local_memory_bytes);

  q.launch(grouped, nd_range{{1, 1, 64}, {1, 1, 32}},
           properties{use_root_sync, opportunistic_queue_serialize});
  EXPECT_TRUE(last().cooperative);
  EXPECT_FALSE(last().overlaps);
  EXPECT_EQ(last().dynamic_bytes, 0U);
  EXPECT_FALSE(move(0, 1).overlaps);
}

TEST_F(cuda_driver, default_groups_follow_the_range_the_memory_and_the_registers) {
  const kernel line{"line", [](item<1>) {}};
  const kernel plane{"plane", [](item<2>) {}};
  q.launch(line, range{16'777'213});
  EXPECT_EQ(last().block, (shape{256, 1, 1}));
  EXPECT_EQ(last().grid[0], 65536U);
  q.launch(line, range{1 << 24}, properties{work_group_size_hint{512}});
  EXPECT_EQ(last().block[0], 512U);
  q.launch(line, range{1 << 24}, properties{work_group_size_hint{5000}});
  EXPECT_EQ(last().block[0], 1024U);
  q.launch(line, range{5000});
  EXPECT_EQ(last().block[0], 128U);
  q.launch(line, range{1 << 24}, properties{work_group_scratch_size{90'000}});
  EXPECT_EQ(last().block[0], 1024U);
  EXPECT_EQ(line.suggested_work_group_size(driver.gpu(), 90'000), 1024U);
  q.launch(plane, range{1009, 1013});
  EXPECT_EQ(last().block, (shape{64, 4, 1}));
  q.launch(plane, range{1'000'003, 2});
  EXPECT_EQ(last().block, (shape{2, 128, 1}));

  driver.max_threads = 96;
  q.launch(kernel{"heavy", [](item<1>, var<int>) {}}, range{1 << 24}, 0);
  EXPECT_EQ(last().block[0], 96U);
  KJ_EXPECT_ERROR(nd_range, "can have 96 items, not {1, 1, 128}",
                  q.launch(grouped, nd_range{{1, 1, 128}, {1, 1, 128}}));
}

TEST_F(cuda_driver, too_many_groups_are_folded_into_a_grid_that_fits) {
  for (const range<3> groups :
       {range{1, 70'000, 3}, range{1LL << 20, 1 << 20, 1 << 10}, range{1, 1, (1LL << 33) + 1}}) {
    q.launch(grouped, nd_range<3>{groups, {1, 1, 1}});
    const shape grid = last().grid;
    EXPECT_TRUE(grid[0] <= INT32_MAX && grid[1] <= 65535 && grid[2] <= 65535);
    const auto wanted = static_cast<std::uint64_t>(groups.size());
    EXPECT_GE(backend::product(grid), wanted);
    EXPECT_LE(backend::product(grid), wanted + wanted / 1000);
  }
}

TEST_F(cuda_driver, a_launch_waits_only_for_the_arguments_with_hazards) {
  EXPECT_FALSE(move(0, 1).overlaps);
  EXPECT_TRUE(move(2, 1).overlaps);
  EXPECT_EQ(last().values.wait_mask, 0U);
  EXPECT_EQ(last().values.release_early, 1);
  EXPECT_EQ(move(3, 0).values.wait_mask, from_bit);
  EXPECT_EQ(last().values.release_early, 1);
  EXPECT_EQ(move(1, 4).values.wait_mask, to_bit);
  EXPECT_EQ(move(2, 3).values.wait_mask, to_bit | from_bit);

  const auto release_of = [&](int items, int elements) {
    q.launch(mover, range{items}, view{memory.data(), elements}, view{memory.data(), elements});
    EXPECT_TRUE(last().overlaps);
    return last().values.release_early;
  };
  EXPECT_EQ(release_of(1 << 19, 1 << 19), ir::release_after_wait);
  EXPECT_EQ(release_of(1 << 21, 1 << 23), ir::release_after_wait);
  EXPECT_EQ(release_of(1 << 21, 1 << 21), 0);
}

TEST_F(cuda_driver, a_promise_covers_only_the_launch_before) {
  const auto promised = [&](int to, int from) {
    q.launch(mover, range{64}, properties{opportunistic_queue_serialize}, slot(to), slot(from));
    return last().overlaps ? last().values.wait_mask : ~0U;
  };
  move(0, 1);
  EXPECT_EQ(promised(0, 1), 0U);
  EXPECT_EQ(promised(2, 0), from_bit);
  q.launch(mover, range{0}, slot(8), slot(9));
  EXPECT_EQ(promised(3, 2), from_bit);
}

TEST_F(cuda_driver, memory_of_unknown_extent_is_a_hazard) {
  const kernel raw{"raw", [](item<1> i, ptr<float> to) { to[i] = 0.0F; }};
  const kernel indirect{"indirect",
                        [](item<1> i, span<float> to, span<float* const> rows) { to[i] = *rows[i]; }};
  const buffer<float*> rows{q, 64};
  const buffer<float> own{q, 64};
  move(0, 1);
  q.launch(raw, range{64}, own);
  EXPECT_EQ(last().values.wait_mask, 0U);
  q.launch(indirect, range{64}, slot(6), rows);
  EXPECT_EQ(last().values.wait_mask, ir::unknown_memory_wait_bit);
  EXPECT_EQ(move(7, 8).values.wait_mask, to_bit);
  q.launch(raw, range{64}, slot(9).data());
  EXPECT_EQ(last().values.wait_mask, to_bit);
  EXPECT_EQ(move(10, 11).values.wait_mask, to_bit | from_bit);
}

TEST_F(cuda_driver, anything_but_a_launch_is_a_full_ordering_point) {
  const graph g = q.record([&] { queue_move(4, 5); });
  const std::vector<std::function<void()>> interruptions{
      [&] { q.fill(slot(9), 0); }, [&] { q.copy(slot(8), slot(9)); },
      [&] { buffer<int>{q, 1}; },  [&] { q.launch(g); },
      [&] { q.wait(); },           [&] { q.wait_for(q.record_event()); }};
  for (const auto& interrupt : interruptions) {
    move(0, 1);
    interrupt();
    EXPECT_FALSE(move(2, 0).overlaps);
    EXPECT_EQ(move(3, 0).values.wait_mask, 0U);
  }
}

TEST_F(cuda_driver, running_out_of_ranges_omits_the_attribute) {
  for (int n = 1; n <= 2000; ++n) ASSERT_EQ(move(n, 0).values.wait_mask, 0U);
  const auto ordered = std::ranges::count(driver.launches, false, &recorded_launch::overlaps);
  EXPECT_GE(ordered, 2);
  EXPECT_LE(ordered, 10);
}

TEST_F(cuda_driver, on_a_shared_stream_a_launch_waits_first_and_releases_nothing) {
  queue adopted{driver.gpu(), q.native_stream()};
  for (queue each : {q, adopted}) {
    for (const int n : {1, 2})
      each.launch(mover, range{64}, properties{opportunistic_queue_serialize}, slot(n), slot(0));
    EXPECT_TRUE(last().overlaps);
    EXPECT_EQ(last().values.wait_mask, ~0U);
    EXPECT_EQ(last().values.release_early, 0);
  }
}

TEST_F(cuda_driver, a_warm_launch_makes_one_driver_call_and_no_allocation) {
  const view<float> to = slot(0);
  const view<float> from = slot(1);
  for (int n = 0; n < 2; ++n) q.launch(mover, range{64}, to, from);
  driver.calls.clear();
  q.launch(mover, range{64}, to, from);
  std::erase_if(driver.calls, [](const auto& call) { return call.first.starts_with("cuCtx"); });
  EXPECT_EQ(driver.calls, (decltype(driver.calls){{"cuLaunchKernelEx", 1}}));

  q.launch(mover, range{64}, to, from);
  driver.launches.reserve(200);
  const std::size_t before = allocations_so_far();
  for (int n = 0; n < 100; ++n) q.launch(mover, range{64}, to, from);
  EXPECT_EQ(allocations_so_far(), before);
}

TEST_F(cuda_driver, a_graph_has_programmatic_edges_between_launches_only) {
  graph g = q.record([&] {
    queue_move(0, 1);
    queue_move(2, 0);
    q.copy(slot(2), slot(3));
    queue_move(4, 3);
    queue_move(5, 6);
  });
  EXPECT_EQ(driver.edges,
            (std::vector<recorded_edge>{{0, 1, true}, {1, 2, false}, {2, 3, false}, {3, 4, true}}));
  EXPECT_EQ(driver.nodes[1].values.wait_mask, from_bit);
  EXPECT_EQ(driver.nodes[4].values.wait_mask, 0U);
  EXPECT_EQ(driver.nodes[4].values.release_early, 0);

  g.update([&] {
    queue_move(0, 1);
    queue_move(2, 0);
    q.copy(slot(2), slot(3));
    queue_move(4, 3);
    queue_move(5, 4);
  });
  EXPECT_EQ(driver.nodes[4].values.wait_mask, from_bit);
  EXPECT_EQ(driver.calls["cuGraphExecKernelNodeSetParams"], 1);
  EXPECT_EQ(driver.calls["cuGraphInstantiateWithFlags"], 1);
  EXPECT_TRUE(driver.launches.empty());
}

TEST_F(cuda_driver, a_batch_becomes_a_graph_when_it_comes_again_and_owns_no_memory) {
  const auto batch = [&](int to) {
    q.batch([&] {
      const buffer<float> temporary{q, 1 << 19};
      q.launch(mover, range{64}, temporary, slot(0));
      q.launch(mover, range{64}, slot(to), temporary);
    });
  };
  batch(1);
  EXPECT_EQ(driver.calls["cuGraphCreate"], 0);
  batch(2);
  batch(3);
  EXPECT_EQ(driver.launches.size(), 2U);
  EXPECT_EQ(driver.calls["cuGraphCreate"], 1);
  EXPECT_EQ(driver.calls["cuGraphLaunch"], 2);
  EXPECT_EQ(driver.calls["cuMemFreeAsync"], 3);
}

TEST_F(cuda_driver, a_queue_reuses_a_few_small_blocks_without_the_driver) {
  const auto address_of = [](queue& on, int count) { return buffer<float>{on, count}.data(); };
  const float* const first = address_of(q, 100);
  driver.calls.clear();
  EXPECT_EQ(address_of(q, 100), first);
  EXPECT_EQ(driver.calls["cuMemAllocFromPoolAsync"] + driver.calls["cuMemFreeAsync"], 0);
  EXPECT_NE(address_of(q, 101), first);
  {
    queue other{driver.gpu()};
    EXPECT_NE(address_of(other, 100), first);
  }
  q.wait();
  EXPECT_EQ(driver.calls["cuMemFreeAsync"], 1);

  driver.calls.clear();
  for (int count = 1000; count < 1100; ++count) address_of(q, count);
  EXPECT_EQ(driver.calls["cuMemFreeAsync"], 102 - 32);
  EXPECT_THROW((buffer<float>{q, std::size_t{1} << 50U}), error);
  EXPECT_EQ(driver.calls["cuMemFreeAsync"], 102);
}

TEST_F(cuda_driver, a_long_cycle_of_batches_does_not_keep_building_graphs) {
  const auto cycle = [&] {
    for (unsigned pattern = 0; pattern < 256; ++pattern) {
      q.batch([&] {
        for (unsigned bit = 0; bit < 8; ++bit)
          (pattern >> bit & 1U) != 0 ? queue_move(0, 1) : q.fill(slot(0), 0);
      });
    }
  };
  cycle();
  cycle();
  const int built = driver.calls["cuGraphCreate"];
  cycle();
  EXPECT_GT(built, 0);
  EXPECT_EQ(driver.calls["cuGraphCreate"], built);
}

TEST_F(cuda_driver, kernels_of_one_batch_are_compiled_and_loaded_together) {
  q.batch([&] {
    for (int n = 0; n < 4; ++n)
      q.launch(kernel{"set", [n](item<1> i, span<float> to) { to[i] = 0.25F + n; }}, range{64}, slot(n));
  });
  EXPECT_EQ(driver.calls["cuModuleGetFunction"], 4);
  EXPECT_EQ(driver.calls["cuModuleLoadData"], 1);
}

TEST_F(cuda_driver, memory_that_another_queue_uses_is_freed_after_its_work_without_a_wait) {
  queue other{driver.gpu()};
  driver.is_busy = true;
  other.launch(mover, range{64}, buffer<float>{q, 64}, slot(0));
  EXPECT_EQ(driver.calls["cuStreamWaitEvent"], 2);
  EXPECT_EQ(driver.calls["cuMemFreeAsync"] + driver.calls["cuStreamSynchronize"] +
                driver.calls["cuEventSynchronize"],
            0);
  driver.is_busy = false;
  other.wait();
  EXPECT_EQ(driver.calls["cuMemFreeAsync"], 1);
}

TEST_F(cuda_driver, a_copy_or_a_fill_is_patched_only_within_one_kind_of_memory) {
  const std::vector<view<float>> places{buffer<float>{q, 64}, buffer<float>{q, 64},
                                        pinned_buffer<float>{q, 64}};
  graph fills = q.record([] {});
  graph copies = q.record([] {});
  std::vector<int> built;
  for (const view<float>& to : places) {
    fills.update([&] { q.fill(to, 1); });
    copies.update([&] { q.copy(slot(0), to); });
    built.push_back(driver.calls["cuGraphCreate"]);
  }
  EXPECT_EQ(built, (std::vector{2, 2, 4}));
}

TEST_F(cuda_driver, after_a_reset_old_objects_are_refused_and_new_ones_load_their_code_again) {
  const kernel checked{"checked", [](item<1> i, span<float> to) { $assert(to[i] == 0); }};
  const graph g = q.record([&] { q.launch(checked, range{64}, slot(0)); });
  const event mark = q.record_event();
  q.copy(std::vector<float>(64), slot(0));
  move(0, 1);
  driver.reset();

  const std::vector<std::function<void()>> uses{[&] { move(0, 1); },
                                                [&] { q.launch(g); },
                                                [&] { q.wait(); },
                                                [&] { mark.wait(); },
                                                [&] { q.copy(std::vector<float>(64), slot(0)); },
                                                [&] { pinned_buffer<float>{q, 4}; }};
  for (const auto& use : uses) KJ_EXPECT_ERROR(device_fault, "cuda:0 has been reset", use());

  queue fresh{driver.gpu()};
  const buffer<float> values{fresh, 128};
  KJ_EXPECT_ERROR(kernel_argument, "another device", fresh.launch(mover, range{64}, values, slot(0)));
  fresh.launch(mover, range{64}, values.subspan(64), values.subspan(0, 64));
  EXPECT_EQ(driver.loaded_modules(), 1U);
  EXPECT_EQ(fresh.get_device(), driver.gpu());
}

TEST(cuda_driver_setup, nothing_overlaps_on_older_gpus_or_when_switched_off) {
  for (const bool is_old : {true, false}) {
    support::settings settings = jit::read_settings();
    settings.overlap = is_old;
    recording_driver driver{is_old ? 80 : 90, settings};
    queue q{driver.gpu()};
    const buffer<float> values{q, 64};
    const auto mover = make_move();
    const auto work = [&] {
      for (int n = 0; n < 3; ++n)
        q.launch(mover, range{64}, properties{opportunistic_queue_serialize}, values, values);
    };
    work();
    const graph g = q.record(work);
    EXPECT_EQ(std::ranges::count(driver.launches, false, &recorded_launch::overlaps), 3);
    EXPECT_EQ(std::ranges::count(driver.edges, false, &recorded_edge::programmatic), 2);
    EXPECT_EQ(driver.gpu().supports(feature::opportunistic_queue_serialize), !is_old);
    EXPECT_EQ(driver.gpu().supports(feature::clusters), !is_old);
  }
}

TEST(cuda_driver_setup, what_is_missing_is_named) {
  using backend::cuda::driver;
  KJ_EXPECT_ERROR(feature_not_supported, "cannot open libno-such-cuda.so.1",
                  driver::open("libno-such-cuda.so.1"));
  KJ_EXPECT_ERROR(feature_not_supported, "lacks cuGetProcAddress_v2", driver::open("libm.so.6"));
  KJ_EXPECT_ERROR(feature_not_supported, "is sm_70, and kerjit needs sm_75 or later",
                  recording_driver{70}.gpu());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
