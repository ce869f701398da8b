// kerjit beside other CUDA code, which these tests play through the driver.
#include <kerjit/kerjit.hpp>

#include <dlfcn.h>

#include <bit>
#include <thread>

#include "jit/engine/engine.hpp"
#include "runtime/cuda/device.hpp"
#include "runtime/device/context.hpp"
#include "tests/support/own_tensor_map.hpp"
#include "tests/support/testing.hpp"
#include "tests/system/random_work.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using backend::cuda::driver;

const driver& api() {
  static const driver opened = driver::open("libcuda.so.1");
  return opened;
}

CUcontext current_context() {
  CUcontext current = nullptr;
  EXPECT_EQ(api().ctx_get_current(&current), CUDA_SUCCESS);
  return current;
}

/// For the functions that kerjit itself never calls.
template <class Function>
Function driver_function(const char* symbol) {
  return reinterpret_cast<Function>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol));
}

class guest : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_cuda()) GTEST_SKIP() << "not on a CUDA device";
    CUcontext primary = nullptr;
    ASSERT_EQ(api().device_primary_ctx_retain(&primary, device{}.ordinal()), CUDA_SUCCESS);
    ASSERT_EQ(api().ctx_push_current(primary), CUDA_SUCCESS);
    ASSERT_EQ(api().stream_create(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  }

  void TearDown() override {
    if (stream == nullptr) return;
    CUcontext popped = nullptr;
    api().stream_destroy(stream);
    api().ctx_pop_current(&popped);
    api().device_primary_ctx_release(device{}.ordinal());
  }

  CUstream stream = nullptr;
  const kernel<void(item<1>, span<int>, span<const int>)> add{
      "add", [](item<1> i, span<int> to, span<const int> from) { to[i] += from[i]; }};
};

TEST_F(guest, the_threads_context_is_left_as_found) {
  const auto work = [&] {
    CUcontext before = current_context();
    queue q;
    const buffer<int> values{q, {1, 2}};
    q.launch(add, range{2}, values, values);
    q.launch(q.record([&] { q.launch(add, range{2}, values, values); }));
    EXPECT_EQ(q.read(values), (std::vector{4, 8}));
    EXPECT_EQ(current_context(), before);
  };
  work();
  std::jthread{work}.join();

  CUcontext private_context = nullptr;
  CUstream foreign = nullptr;
  ASSERT_EQ(driver_function<PFN_cuCtxCreate_v12050>("cuCtxCreate_v4")(&private_context, nullptr, 0,
                                                                      device{}.ordinal()),
            CUDA_SUCCESS);
  work();
  ASSERT_EQ(api().stream_create(&foreign, 0), CUDA_SUCCESS);
  KJ_EXPECT_ERROR(invalid, "primary context", queue(device{}, foreign));
  driver_function<PFN_cuCtxDestroy_v4000>("cuCtxDestroy_v2")(private_context);
}

TEST_F(guest, streams_and_pointers_are_shared_both_ways) {
  CUdeviceptr theirs = 0;
  ASSERT_EQ(api().mem_alloc(&theirs, 4000), CUDA_SUCCESS);
  const view<const int> borrowed{reinterpret_cast<const int*>(theirs), 1000};
  for (queue q : {queue{device{}, stream}, queue{device{}, nullptr}, queue{}}) {
    const buffer<int> total{q, 1000};
    api().memset_d32_async(reinterpret_cast<CUdeviceptr>(total.data()), 0, 1000, q.native_stream());
    for (unsigned n = 1; n <= 100; ++n) {
      api().memset_d32_async(theirs, n, 1000, q.native_stream());
      q.launch(add, range{1000}, total, borrowed);
    }
    EXPECT_EQ(q.read(total), std::vector<int>(1000, 5050));
  }
  api().mem_free(theirs);
}

TEST_F(guest, work_under_the_callers_capture_lives_as_long_as_the_graph) {
  queue other;
  const buffer<int> total{other, std::vector<int>(64)};
  CUgraph captured = nullptr;
  {
    queue q{device{}, stream};
    buffer<int> dropped_meanwhile{q, 64};
    ASSERT_EQ(driver_function<PFN_cuStreamBeginCapture_v10010>("cuStreamBeginCapture_v2")(
                  stream, CU_STREAM_CAPTURE_MODE_GLOBAL),
              CUDA_SUCCESS);
    dropped_meanwhile = {};
    {
      const buffer<int> temporary{q, std::vector<int>(64, 1)};
      const kernel cold{"cold", [](item<1> i, span<int> values) { values[i] *= 1009; }};
      q.launch(cold, range{64}, temporary);
      const auto twice = [&] {
        q.launch(add, range{64}, total, temporary);
        q.launch(add, range{64}, total, temporary);
      };
      for (int n = 0; n < 3; ++n) q.batch(twice);
      q.launch(q.record(twice));
      const buffer<bool> again{q, 1};
      q.repeat_while(again, [&] {
        q.assign(temporary, temporary + 1);
        q.assign(again, temporary.subspan(0, 1) < 1020);
      });
      q.assign(total, total + temporary - 1020);
      queue side;
      side.wait_for(q.record_event());
      side.launch(add, range{64}, total, buffer<int>{side, std::vector<int>(64, 1009)});
      q.wait_for(side.record_event());
      KJ_EXPECT_ERROR(invalid, "captured", q.wait());
      KJ_EXPECT_ERROR(invalid, "captured", q.read(total));
      EXPECT_EQ(other.read(buffer<int>{other, {5}})[0], 5);
    }
    ASSERT_EQ(driver_function<PFN_cuStreamEndCapture_v10000>("cuStreamEndCapture")(stream, &captured),
              CUDA_SUCCESS);
  }
  CUgraphExec executable = nullptr;
  ASSERT_EQ(api().graph_instantiate_with_flags(&executable, captured, 0), CUDA_SUCCESS);
  api().graph_destroy(captured);
  other.wait();
  const buffer<int> would_reuse{other, std::vector<int>(64, -1)};
  other.wait();
  for (int n = 0; n < 3; ++n) ASSERT_EQ(api().graph_launch(executable, stream), CUDA_SUCCESS);
  ASSERT_EQ(api().stream_synchronize(stream), CUDA_SUCCESS);
  EXPECT_EQ(other.read(total), std::vector<int>(64, 3 * 9 * 1009));
  EXPECT_EQ(other.read(would_reuse), std::vector<int>(64, -1));
  api().graph_exec_destroy(executable);
}

TEST_F(guest, a_queue_on_the_per_thread_stream_keeps_its_order_from_any_thread) {
  const kernel slow_double{"slow_double", [](item<1>, span<unsigned> x) {
                             const var<unsigned> before = x[0];
                             for ([[maybe_unused]] const auto n : loop(0, 3'000'000)) x[1] = x[1] * x[1] + 7U;
                             x[0] = 2 * before;
                           }};
  queue q{device{}, CU_STREAM_PER_THREAD};
  const buffer<unsigned> x{q, {1, 0}};
  const auto step = [&] { q.launch(slow_double, range{1}, x); };
  for (int n = 0; n < 3; ++n) {
    step();
    std::jthread{step}.join();
  }
  EXPECT_EQ(q.read(x)[0], 64U);
}

TEST_F(guest, a_gpu_that_nvrtc_does_not_know_runs_ptx) {
  driver later = api();
  later.device_get_attribute = [](int* value, CUdevice_attribute which, CUdevice gpu) {
    const CUresult result = api().device_get_attribute(value, which, gpu);
    if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR && *value == 0) *value = 2;
    return result;
  };
  runtime::context context{jit::read_settings(), [&] { return backend::cuda::open_all(later); }};
  EXPECT_EQ(
      count_wrong_results(detail::access::make<device>(&context.select("cuda")), submission::direct, 500), 0);
}

/// Old objects must be safe to drop whether or not the context has been started again.
[[noreturn]] void reset_and_exit() {
  const auto reset = [] {
    driver_function<PFN_cuDevicePrimaryCtxReset_v11000>("cuDevicePrimaryCtxReset_v2")(device{}.ordinal());
  };
  bool is_right = true;
  {
    const kernel twice{"twice", [](item<1> i, span<int> x) {
                         $assert(x[i] > 0);
                         x[i] *= 2;
                       }};
    for (int round = 0; round < 2; ++round) {
      queue q;
      const buffer<int> x{q, {1, 2}};
      const graph g = q.record([&] { q.launch(twice, range{2}, x); });
      q.launch(g);
      is_right &= q.read(x) == std::vector{2, 4};
      reset();
      if (round == 0) queue{}.wait();
      is_right &= fails_with(errc::device_fault, {"has been reset"}, [&] { q.launch(g); });
    }
  }
  std::exit(is_right ? 0 : 1);  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(guest, a_reset_device_refuses_old_objects_and_serves_new_ones) {
  EXPECT_EXIT(reset_and_exit(), testing::ExitedWithCode(0), "^$");
}

void remove_waits(void** parameters) {
  auto& values = *static_cast<ir::launch_values*>(parameters[0]);
  values.wait_mask = 0;
  values.release_early = 1;
}

/// Shows that the ordering tests can fail.
TEST_F(guest, random_work_goes_wrong_when_the_waits_are_removed) {
  if (!device{}.supports(feature::opportunistic_queue_serialize)) GTEST_SKIP() << "launches never overlap";
  driver careless = api();
  careless.launch_kernel_ex = [](const CUlaunchConfig* config, CUfunction f, void** parameters,
                                 void** extra) {
    remove_waits(parameters);
    return api().launch_kernel_ex(config, f, parameters, extra);
  };
  careless.graph_add_kernel_node = [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                      std::size_t count, const CUDA_KERNEL_NODE_PARAMS* call) {
    remove_waits(call->kernelParams);
    return api().graph_add_kernel_node(node, graph, after, count, call);
  };
  runtime::context context{jit::read_settings(), [&] { return backend::cuda::open_all(careless); }};
  const auto on = detail::access::make<device>(&context.select("cuda"));
  EXPECT_GT(count_wrong_results(on, submission::direct, 5000), 0);
  EXPECT_GT(count_wrong_results(on, submission::recorded, 5000), 0);
}

[[noreturn]] void fault_and_exit(bool waits) {
  queue q;
  const buffer<int> survivor{q, 1};
  q.launch(kernel{"stray", [](item<1>, ptr<int> p) { p[0] = 1; }}, range{1}, reinterpret_cast<int*>(0x1000));
  const bool is_reported = !waits || fails_with(errc::device_fault, {"context is lost"}, [&] { q.wait(); });
  std::exit(is_reported ? 0 : 1);  // NOLINT(concurrency-mt-unsafe)
}

TEST_F(guest, a_stray_access_is_a_fault_that_does_not_hang_the_exit) {
  EXPECT_EXIT(fault_and_exit(true), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(fault_and_exit(false), testing::ExitedWithCode(0), "nothing waited for it: .*context is lost");
}

TEST_F(guest, gives_its_own_tensor_map_by_value) {
  queue q;
  if (q.get_device().architecture() != "sm_90") GTEST_SKIP() << "wgmma needs Hopper";
  const ndarray<half, 2> matrix{q, {64, 64}};
  q.assign(matrix, reshaped(iota{64 * 64} / 64, {64, 64}));
  const std::array<cuuint64_t, 2> extents{64, 64};
  const cuuint64_t pitch = 128;
  const std::array<cuuint32_t, 2> box{64, 64};
  const std::array<cuuint32_t, 2> steps{1, 1};
  CUtensorMap map;
  ASSERT_EQ(api().tensor_map_encode_tiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix.data(),
                                          extents.data(), &pitch, box.data(), steps.data(),
                                          CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                          CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
            CUDA_SUCCESS);
  const buffer<float> sums{q, 128};
  q.launch(kernel{"own", [](nd_item<1> it, span<float> out,
                            var<own_tensor_map> given) { multiply_by_own_ptx(it, out, given); }},
           nd_range{128, 128}, sums, std::bit_cast<own_tensor_map>(map));
  const std::vector<float> got = q.read(sums);
  for (int n = 0; n < 128; ++n)
    EXPECT_EQ(static_cast<int>(got[n]), 16 * ((n / 32 * 16) + (n % 32 / 4)) * (n % 4 * 2)) << n;
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
