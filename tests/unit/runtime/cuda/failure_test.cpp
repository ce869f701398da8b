// The runtime over a driver and an NVRTC that fail, or that do not match, and what it keeps loaded.
#include <kerjit/kerjit.hpp>

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <set>

#include "jit/cuda/nvrtc.hpp"
#include "jit/engine/engine.hpp"
#include "support/compiler_threads.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/nvrtc/pretended_nvrtc.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

namespace fs = std::filesystem;

/// The message of the kerjit::error that `action` throws, which must have this code; empty if there is none.
std::string message_of(errc code, detail::callback action) {
  try {
    action();
    return "";
  } catch (const error& failure) {
    EXPECT_EQ(failure.code(), code) << failure.what();
    return failure.what();
  }
}

auto make_setter(int value) {
  return kernel{"set", [value](item<1> i, span<int> to) { to[i] = value; }};
}

class failures : public testing::Test {
 public:
  ~failures() override {
    nvrtc.calls_until_failure = 0;
    nvrtc.major = 13;
  }

 protected:
  failures() {
    settings.nvrtc_library = library;
    settings.cache_mode = support::cache_mode::off;
    settings.fusion = false;         // It hides a failure by running the launches apart.
    settings.compile_ahead = false;  // Its calls would take the planted failures.
  }

  static void launch_once(const device& on) {
    queue q{on};
    q.launch(make_setter(1), range{64}, buffer<int>{q, 64});
  }

  /// Reaches every function of the driver that its memory pools, or their absence, allow.
  static void use_everything(recording_driver& driver) {
    const auto setter = make_setter(1);
    const kernel grouped{"grouped", [](nd_item<1> it) { $assert(it.get_global_id(0) < 64); }};
    queue q{driver.gpu()};
    queue other{driver.gpu(), q.native_stream()};
    const buffer<int> values{q, std::vector<int>(128)};
    const kernel squaring{"squaring", [](tile_item<1>, mdspan<half, 2> m) {
                            const auto x = tile<half>({16, 16}, 1);
                            store_tile(m, {0, 0}, mma(x, x));
                          }};
    const ndarray<half, 2> square{q, {16, 16}};
    const buffer<bool> flag{q, 1};
    int step = 0;
    const auto work = [&] {
      q.launch(setter, range{64 + ++step}, values);
      q.launch(grouped, nd_range{64, 32}, properties{cluster_size{2}});
      q.launch(squaring, range{1}, square);
      q.fill(values, 0);
      q.copy(values.subspan(0, 64), values.subspan(64));
      q.repeat_while(flag, [&] { q.fill(flag, false); });
    };
    const event start = q.record_event();
    for (int n = 0; n < 3; ++n) q.batch(work);
    other.launch(q.record(work));
    q.launch(grouped, nd_range{64, 32}, properties{use_root_sync});
    q.fill(values, 0);
    q.fill(values, 0x01020102);
    q.fill(values, 0x01020304);
    q.fill(buffer<double>{q, 2}, 0.1);
    q.wait_for(other.record_event());
    elapsed_seconds(start, q.record_event());
    driver.begin_capture();
    const std::unique_ptr<recording_driver, void (*)(recording_driver*)> capture{
        &driver, [](recording_driver* captured) { captured->end_capture(); }};
    q.repeat_while(flag, [&] { q.fill(values, 0); });
  }

  /// Calls `attempt` with a driver that is set to fail at its first call, then its second, and so on. Returns
  /// the functions that failed.
  std::set<std::string_view> fail_each_call(const std::function<void(recording_driver&)>& attempt) {
    std::set<std::string_view> failed;
    for (int nth = 1;; ++nth) {
      recording_driver driver{90, settings};
      driver.calls_until_failure = nth;
      attempt(driver);
      driver.close();
      if (driver.failed_call.empty()) return failed;
      failed.insert(driver.failed_call);
    }
  }

  const fs::path library = fs::read_symlink("/proc/self/exe").replace_filename("libpretended_nvrtc.so");
  pretended_nvrtc& nvrtc =
      *static_cast<pretended_nvrtc*>(dlsym(dlopen(library.c_str(), RTLD_NOW), "kerjit_pretended_nvrtc"));
  support::settings settings = jit::read_settings();
};

TEST_F(failures, nvrtc_is_loaded_while_the_driver_starts_in_a_first_run_only) {
  if (support::usable_cores() == 1) GTEST_SKIP() << "nothing is done ahead on one core";
  settings.compile_ahead = true;
  settings.cache_mode = support::cache_mode::read_write;
  settings.cache_directory /= "first-run";
  const auto calls_nvrtc = [&] {
    nvrtc.calls_until_failure = 0;
    recording_driver{90, settings}.gpu();
    return nvrtc.calls_until_failure != 0;
  };
  EXPECT_TRUE(calls_nvrtc());
  EXPECT_FALSE(calls_nvrtc());
  fs::remove_all(settings.cache_directory);
}

TEST_F(failures, each_driver_call_can_fail_without_a_leak_or_lasting_harm) {
  const auto surviving = [](const std::function<void(recording_driver&)>& work) {
    return [work](recording_driver& driver) {
      try {
        driver.gpu();
      } catch (const error& absence) {
        EXPECT_TRUE(std::string_view{absence.what()}.find("CUDA cannot") != std::string_view::npos);
        return;
      }
      const std::string message = message_of(errc::invalid, [&] { work(driver); });
      EXPECT_TRUE(message.empty() || message.starts_with("CUDA cannot")) << message;
      if (!message.empty()) work(driver);
    };
  };
  std::set<std::string_view> failed = fail_each_call(surviving(use_everything));
  failed.merge(fail_each_call(surviving([](recording_driver& driver) {
    driver.has_pools = false;
    launch_once(driver.gpu());
  })));
  failed.merge(fail_each_call([](recording_driver& driver) {
    driver.architectures = {90, 90};
    driver.stack_bytes = 4096;
    const int nth = std::exchange(driver.calls_until_failure, 0);
    queue q{driver.gpu()};
    queue far{driver.gpu("cuda:1")};
    const auto work = [&] {
      const buffer<int> values{q, 64};
      q.fill(buffer<double>{q, 2}, 0.1);
      q.precompile({make_setter(1)}).wait();
      q.copy(buffer<int>{far, 64}, values);
    };
    driver.calls_until_failure = nth;
    if (!message_of(errc::invalid, work).empty()) work();
  }));
  // These run only after another call has failed, as in the next test.
  failed.insert({"cuGetErrorName", "cuGetErrorString"});
#define KJ_DRIVER_FUNCTION(member, name, version) EXPECT_TRUE(failed.contains(#name)) << #name;
#include "runtime/cuda/driver.def"
}

TEST_F(failures, a_fault_that_shows_at_any_call_is_reported_and_every_later_call_fails_safely) {
  fail_each_call([](recording_driver& driver) {
    const int nth = std::exchange(driver.calls_until_failure, 0);
    queue q{driver.gpu()};
    driver.calls_until_failure = 7 * nth;  // Each operation makes several calls, which all fail alike.
    driver.failure = CUDA_ERROR_ILLEGAL_ADDRESS;
    driver.stays_failed = true;
    const std::string message = message_of(errc::device_fault, [&] {
      use_everything(driver);
      q.wait();
      q.wait();
    });
    EXPECT_TRUE(message.empty() || message.find("the CUDA context is lost") != std::string::npos) << message;
    if (!driver.failed_call.empty()) {
      KJ_EXPECT_ERROR(device_fault, "the CUDA context is lost", q.wait());
    }
  });
}

[[noreturn]] void lose_the_context_and_exit(bool waits) {
  recording_driver driver;
  {
    queue q{driver.gpu()};
    q.launch(make_setter(1), range{64}, buffer<int>{q, 64});
    driver.calls_until_failure = 1;
    driver.failure = CUDA_ERROR_ILLEGAL_ADDRESS;
    driver.stays_failed = true;
    if (waits) message_of(errc::device_fault, [&] { q.wait(); });
  }
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(stray_access, that_nobody_waits_for_is_printed_at_exit) {
  EXPECT_EXIT(lose_the_context_and_exit(false), testing::ExitedWithCode(0),
              "^kerjit: work failed, and nothing waited for it: [^\n]*context is lost[^\n]*\n$");
  EXPECT_EXIT(lose_the_context_and_exit(true), testing::ExitedWithCode(0), "^$");
}

TEST_F(failures, memory_can_run_out_at_any_call_and_the_queue_runs_all_that_it_accepted) {
  fail_each_call([](recording_driver& driver) {
    const int nth = std::exchange(driver.calls_until_failure, 0);
    const auto setter = make_setter(1);
    queue q{driver.gpu()};
    const auto work = [&] {
      const buffer<int> values{q, std::vector<int>(64)};
      for (int n = 0; n < 2; ++n) q.launch(setter, range{64}, values);
    };
    q.batch(work);
    driver.calls_until_failure = nth;
    driver.failure = CUDA_ERROR_OUT_OF_MEMORY;
    if (!message_of(errc::memory_allocation, [&] { q.batch(work); }).empty()) {
      EXPECT_NE(driver.failed_call, "cuGraphInstantiateWithFlags") << "a batch can do without its graph";
      q.batch(work);
    }
    EXPECT_GE(driver.calls["cuLaunchKernelEx"] + 2 * driver.calls["cuGraphLaunch"], 4);
    driver.calls_until_failure = 0;
  });
}

TEST_F(failures, each_nvrtc_call_can_fail_without_a_leak_or_lasting_harm) {
  std::set<std::string_view> failed{"nvrtcGetErrorString"};
  for (const bool takes_ptx : {false, true}) {
    nvrtc.failure = takes_ptx ? NVRTC_ERROR_OUT_OF_MEMORY : NVRTC_ERROR_INTERNAL_ERROR;
    for (int nth = 1;; ++nth) {
      recording_driver driver{takes_ptx ? 100 : 90, settings};
      nvrtc.calls_until_failure = nth;
      const std::string message =
          message_of(takes_ptx ? errc::memory_allocation : errc::build, [&] { launch_once(driver.gpu()); });
      if (nvrtc.calls_until_failure.exchange(0) > 0) break;
      failed.insert(nvrtc.failed_call);
      EXPECT_EQ(message.starts_with("kernel \"set\": NVRTC failed"),
                std::string_view{nvrtc.failed_call} != "nvrtcDestroyProgram")
          << nvrtc.failed_call << ": " << message;
      launch_once(driver.gpu());
      EXPECT_EQ(nvrtc.live_programs, 0);
    }
  }
#define KJ_EXPECT_FAILED(name) EXPECT_TRUE(failed.contains(#name)) << #name;
  KJ_NVRTC_FUNCTIONS(KJ_EXPECT_FAILED)
}

TEST_F(failures, a_gpu_newer_than_nvrtc_gets_ptx) {
  recording_driver driver{990};
  launch_once(driver.gpu());
  EXPECT_EQ(driver.launches.size(), 1U);
  const jit::cuda::nvrtc installed{jit::cuda::find_nvrtc("")};
  int latest = 990;
  while (!installed.knows(jit::target::cuda(latest))) --latest;
  const std::string target = ".target sm_" + std::to_string(latest);
  for (const char* part : {target.c_str(), ".entry kj_set_", "griddepcontrol.wait"})
    EXPECT_NE(driver.last_image.find(part), std::string::npos) << part;
  EXPECT_GT(make_setter(1).info(driver.gpu()).registers, 0U);
}

TEST_F(failures, a_driver_older_than_nvrtc_gets_an_older_one_or_an_error_with_both_versions) {
  const auto launch_on_old_driver = [&] {
    recording_driver driver{90, settings};
    driver.version = 12040;
    launch_once(driver.gpu());
  };
  KJ_EXPECT_ERROR(feature_not_supported, "for CUDA 12.4, and cannot load the code of NVRTC 13.0",
                  launch_on_old_driver());

  const fs::path folder = settings.cache_directory / "toolkits";
  fs::create_directories(folder);
  fs::create_symlink("/dev/null", folder / "libnvrtc.so.13");
  settings.nvrtc_library = folder;
  EXPECT_TRUE(fails_with(errc::feature_not_supported,
                         {"for libnvrtc.so.12 in", "the driver is for CUDA 12.4"}, launch_on_old_driver));

  fs::create_symlink(library, folder / "libnvrtc.so.12");
  nvrtc.major = 12;
  launch_on_old_driver();
  fs::remove_all(folder);
}

TEST_F(failures, code_that_the_driver_refuses_fails_its_own_launch_and_names_the_drivers_version) {
  int refusals = 0;
  fail_each_call([&](recording_driver& driver) {
    const int nth = std::exchange(driver.calls_until_failure, 0);
    queue q{driver.gpu()};
    const buffer<int> values{q, 64};
    driver.calls_until_failure = nth;
    driver.failure = CUDA_ERROR_INVALID_IMAGE;
    const std::string message = message_of(errc::kernel_not_supported, [&] {
      q.batch([&] {
        for (const int value : {1, 2}) q.launch(make_setter(value), range{64}, values);
      });
    });
    driver.calls_until_failure = 0;
    if (driver.failed_call != "cuModuleGetFunction") return;
    EXPECT_NE(message.find("the driver is for CUDA 13.0"), std::string::npos) << message;
    refusals += static_cast<int>(driver.launches.size());
  });
  EXPECT_EQ(refusals, 1) << "the first kernel runs when the second is refused, and only then";
}

TEST_F(failures, the_code_that_a_patched_graph_was_built_from_stays_loaded) {
  recording_driver driver{90, settings};
  queue q{driver.gpu()};
  const buffer<int> values{q, 64};
  graph g = q.record([] {});
  for (int value = 0; value < 100; ++value)
    g.update([&] { q.launch(make_setter(value), range{64}, values); });
  q.wait();
  EXPECT_EQ(driver.calls["cuGraphCreate"], 1);
  EXPECT_EQ(driver.loaded_modules(), 64U + 1);
  g = {};
  q.wait();
  EXPECT_EQ(driver.loaded_modules(), 64U);
}

TEST_F(failures, a_kernel_keeps_the_4096_variants_that_it_launched_last) {
  recording_driver driver{90, settings};
  queue q{driver.gpu()};
  const kernel special{"special", [](item<1>, constant<int>) {}};
  for (int value = 1; value < 4200; ++value) {
    q.launch(special, range{1}, value);
    q.launch(special, range{1}, 0);
  }
  q.wait();
  EXPECT_EQ(driver.loaded_modules(), 4096U);
  EXPECT_EQ(driver.calls["cuModuleLoadData"], 4200);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
