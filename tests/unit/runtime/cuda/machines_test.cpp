// Machines with several GPUs, or none that works, and calls that would wait for a whole GPU.
#include <kerjit/kerjit.hpp>

#include <cstring>
#include <utility>

#include "runtime/cuda/device.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using calls = std::vector<std::string_view>;
constexpr std::string_view plain = "cuMemcpyAsync";
constexpr std::string_view peer = "cuMemcpyPeerAsync";
constexpr std::string_view replay = "cuGraphLaunch";

class two_gpus : public testing::Test {
 protected:
  static device second_of_two(recording_driver& driver) {
    driver.architectures = {90, 90};
    driver.submitted.emplace();
    return driver.gpu("cuda:1");
  }

  calls submitted() { return std::exchange(*driver.submitted, {}); }

  recording_driver driver;
  queue far{second_of_two(driver)};
  queue q{driver.gpu("cuda:0")};
  buffer<int> theirs{far, {1, 2, 3}};
  buffer<int> ours{q, {4, 5, 6}};
};

TEST_F(two_gpus, copy_in_every_direction) {
  const buffer<int> spare{far, 3};
  submitted();
  q.copy(theirs, spare);
  q.copy(ours, theirs);
  q.copy(spare, ours);
  EXPECT_EQ(submitted(), calls(3, peer));
  EXPECT_EQ(q.read(ours), (std::vector{1, 2, 3}));
  EXPECT_EQ(q.read(theirs), (std::vector{4, 5, 6}));
  EXPECT_EQ(submitted(), (calls{plain, peer, plain}));

  const pinned_buffer<int> pinned{far, 3};
  q.copy(std::vector{7, 8, 9}, theirs);
  q.copy(theirs, pinned);
  q.copy(pinned, spare);
  q.copy(spare, view{ours.data(), 3});
  EXPECT_EQ(far.read(ours), (std::vector{7, 8, 9}));
}

TEST_F(two_gpus, the_hosts_data_goes_through_in_pieces) {
  std::vector<std::int64_t> numbers((8 << 20) + 5);
  for (const std::size_t at : {0, 8 << 20, (8 << 20) + 4}) numbers[at] = std::ssize(numbers) - 9;
  const buffer<std::int64_t> large{far, numbers.size()};
  submitted();
  q.copy(numbers, large);
  EXPECT_EQ(submitted(), (calls{plain, peer, plain, peer}));
  EXPECT_EQ(std::memcmp(large.data(), numbers.data(), large.size_bytes()), 0);
}

TEST_F(two_gpus, graphs_and_batches_make_their_peer_copies_between_cuda_graphs) {
  const buffer<int> spare{q, 3};
  const auto work = [&](const view<int>& from, const view<int>& to) {
    q.fill(spare, 0);
    q.copy(from, to);
    q.copy(ours, spare);
  };
  graph g = q.record([&] { work(theirs.subspan(2), ours.subspan(2)); });
  submitted();
  q.launch(g);
  EXPECT_EQ(submitted(), (calls{replay, peer, replay}));
  g.update([&] { work(ours.subspan(1), theirs.subspan(1)); });
  q.launch(g);
  EXPECT_EQ(driver.calls["cuGraphCreate"], 2) << "the update only patches";
  EXPECT_EQ(far.read(theirs), (std::vector{1, 5, 3}));

  g.update([&] { work(spare, ours); });
  submitted();
  q.launch(g);
  g.update([&] { work(theirs, ours); });
  q.launch(g);
  EXPECT_EQ(submitted(), (calls{replay, replay, peer, replay}));

  for (int n = 0; n < 2; ++n) q.batch([&] { work(theirs, ours); });
  EXPECT_EQ(submitted(), (calls{peer, plain, replay, peer, replay}));
}

TEST_F(two_gpus, a_capture_refuses_a_peer_copy_and_survives) {
  q.native_stream();
  q.copy(theirs, ours);
  driver.begin_capture();
  KJ_EXPECT_ERROR(feature_not_supported, "cannot capture a copy of another GPU's", q.copy(theirs, ours));
  driver.end_capture();
}

TEST_F(two_gpus, a_trial_restores_the_other_gpus_memory) {
  const tuner choices{kernel{"copies", [](item<1>) {}}, {{"from", {0, 1}}}};
  const candidate& winner = q.launch_tuned(choices, range{1}, [&](const candidate& c) {
    q.copy(ours.subspan(0, 1), theirs.subspan(c["from"], 1));
  });
  EXPECT_EQ(far.read(theirs), winner["from"] == 0 ? (std::vector{4, 2, 3}) : (std::vector{1, 4, 3}));
}

TEST(default_device, is_the_first_gpu_that_can_be_used) {
  recording_driver driver;
  driver.architectures = {70, 80, 90};
  testing::internal::CaptureStderr();
  EXPECT_EQ(driver.gpu("").ordinal(), 1);
  EXPECT_EQ(driver.gpu("cuda").ordinal(), 1);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  KJ_EXPECT_ERROR(feature_not_supported, "sm_75 or later: it can use cuda:1, cuda:2", driver.gpu("cuda:0"));
}

#if KJ_WITH_CPU
TEST(default_device, says_once_why_it_is_the_cpu_if_there_is_a_gpu) {
  const auto message = [](CUresult start, std::string_view selector = "") {
    recording_driver driver{70};
    driver.failure = start;
    driver.calls_until_failure = start != CUDA_SUCCESS ? 1 : 0;
    testing::internal::CaptureStderr();
    for (int n = 0; n < 2; ++n) EXPECT_EQ(driver.gpu(selector).kind(), device_kind::cpu);
    return testing::internal::GetCapturedStderr();
  };
  const std::string too_old = message(CUDA_SUCCESS);
  EXPECT_TRUE(too_old.starts_with("kerjit: running on the CPU (")) << too_old;
  EXPECT_NE(too_old.find("is sm_70, and kerjit needs sm_75"), std::string::npos) << too_old;
  EXPECT_EQ(too_old.find('\n'), too_old.size() - 1);
  EXPECT_NE(message(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH).find("CUDA cannot start"), std::string::npos);
  EXPECT_EQ(message(CUDA_ERROR_NO_DEVICE), "");
  EXPECT_EQ(message(CUDA_SUCCESS, "cpu"), "");
}
#endif

TEST(default_device, misses_the_driver_only_where_there_is_a_gpu) {
  EXPECT_THROW(backend::cuda::open_all("libno-such-driver.so", "/dev/null"), backend::unusable_devices);
  try {
    backend::cuda::open_all("libno-such-driver.so", "/dev/null/none");
    FAIL();
  } catch (const error& absence) {
    EXPECT_EQ(dynamic_cast<const backend::unusable_devices*>(&absence), nullptr);
  }
}

class busy_gpu : public testing::Test {
 protected:
  busy_gpu() {
    driver.submitted.emplace();
    driver.is_busy = true;
  }

  recording_driver driver;
  queue q{driver.gpu()};
  buffer<double> doubles{q, 1001};
  kernel<void(item<1>)> idle{"idle", [](item<1>) {}};
};

TEST_F(busy_gpu, a_wide_fill_loads_nothing_until_the_gpu_is_idle) {
  using pair = std::array<double, 2>;
  const buffer<pair> pairs{q, 7};
  const auto work = [&] {
    q.fill(doubles, 0.3);
    q.fill(doubles.subspan(1, 999), 0.1);
    q.fill(pairs, {0.1, 0.2});
  };
  const graph g = q.record(work);
  q.launch(g);
  for (int n = 0; n < 3; ++n) q.batch(work);
  EXPECT_EQ(driver.loaded_modules(), 0U);
  std::vector expected(1001, 0.1);
  expected.front() = expected.back() = 0.3;
  EXPECT_EQ(q.read(doubles), expected);
  EXPECT_EQ(q.read(pairs), std::vector(7, pair{0.1, 0.2}));

  driver.is_busy = false;
  driver.submitted->clear();
  q.launch(g);
  q.batch(work);
  EXPECT_EQ(*driver.submitted, (calls{"cuLaunchKernelEx", "cuLaunchKernelEx", "cuLaunchKernelEx", replay}));
}

TEST_F(busy_gpu, the_fill_kernel_joins_a_load_that_waits_anyway) {
  q.fill(doubles, 0.1);
  q.launch(idle, 1);
  q.fill(doubles, 0.1);
  EXPECT_EQ(driver.launches.size(), 2U);
}

TEST_F(busy_gpu, a_stream_that_other_code_has_is_not_taken_for_idle) {
  queue other{driver.gpu()};
  other.native_stream();
  driver.is_busy = false;
  q.fill(doubles, 0.1);
  EXPECT_EQ(driver.loaded_modules(), 0U);
  other.fill(doubles, 0.1);
  EXPECT_EQ(driver.loaded_modules(), 1U);
}

TEST_F(busy_gpu, precompile_leaves_no_load_and_no_stack_for_the_launch) {
  driver.stack_bytes = 4096;
  const auto work = [&] {
    q.launch(idle, 1);
    q.fill(doubles, 0.1);
  };
  static_cast<void>(idle.info(driver.gpu()));
  EXPECT_EQ(driver.stack_limit, 1024U) << "a query reserves nothing";
  q.precompile(work).wait();
  EXPECT_EQ(driver.stack_limit, 4096U);
  const std::size_t loaded = driver.loaded_modules();
  work();
  EXPECT_EQ(driver.loaded_modules(), loaded);
  EXPECT_EQ(driver.launches.size(), 2U);

  driver.stack_bytes = 2048;
  q.precompile({kernel{"smaller", [](item<2>) {}}}).wait();
  EXPECT_EQ(driver.stack_limit, 4096U);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
