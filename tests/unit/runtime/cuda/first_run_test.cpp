// Whether the variants that are compiled ahead are those that launches then need, on a GPU and on the CPU.
#include <unistd.h>

#include <kerjit/kerjit.hpp>

#include <fstream>
#include <sstream>
#include <thread>

#include "runtime/device/new_kernels.hpp"
#include "support/compiler_threads.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

namespace fs = std::filesystem;

auto make_sum(std::string_view name) {
  return kernel{name, [](item<1> i, span<float> y, span<const float> x) { y[i] += x[i]; }};
}

auto make_grid(std::string_view name) {
  return kernel{name, [](item<2> i, mdspan<float, 2> y) { y(i[0], i[1]) += 1.0F; }};
}

auto make_grouped(std::string_view name) {
  return kernel{name, [](nd_item<1> i, span<float> y) { y[i.get_global_id(0)] = 2.0F; }};
}

class first_run : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (support::usable_cores() == 1) GTEST_SKIP() << "nothing is guessed on one core";
    fs::create_directories(folder);
    settings.cache_directory = folder;
    settings.log = true;
    settings.log_file = folder / "log";
    settings.trace_file = folder / "trace";
    driver.emplace(90, settings);
  }

  void TearDown() override {
    driver.reset();
    fs::remove_all(folder);
  }

  static std::string text_of(const fs::path& file) {
    std::ostringstream text;
    text << std::ifstream{file}.rdbuf();
    return text.str();
  }

  /// Lets the guess about the kernel finish, and then says whether the launch took it.
  bool was_guessed(queue& q, const auto& k, const auto&... launch) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{20};
    while (text_of(settings.trace_file).find(k.name() + " (") == std::string::npos &&
           std::chrono::steady_clock::now() < limit)
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    const std::size_t start = text_of(settings.log_file).size();
    q.launch(k, launch...);
    const std::string news = text_of(settings.log_file).substr(start);
    return news.find("compiled ahead") != std::string::npos &&
           news.find("compiling") == news.rfind("compiling");
  }

  const fs::path folder = fs::temp_directory_path() / ("kerjit-first-run-" + std::to_string(getpid()));
  support::settings settings = jit::read_settings();
  std::optional<recording_driver> driver;
};

TEST_P(first_run, kernels_that_are_older_than_the_first_queue_are_guessed_for_dense_aligned_buffers) {
  const auto sum = make_sum("early_sum");
  const auto grid = make_grid("early_grid");
  queue q{driver->gpu(GetParam())};
  const buffer<float> x{q, 1000};
  const ndarray<float, 2> y{q, {600, 600}};
  EXPECT_TRUE(was_guessed(q, sum, range{1000}, buffer<float>{q, 1000}, x));
  EXPECT_TRUE(was_guessed(q, grid, range{600, 600}, y));
}

TEST_P(first_run, kernels_like_the_one_that_missed_are_guessed_for_its_arguments) {
  queue q{driver->gpu(GetParam())};
  const auto before = make_sum("before");
  const auto missed = make_sum("missed");
  const auto after = make_sum("after");
  const kernel unlike{"unlike", [](item<1> i, span<float> y) { y[i] = 3.0F; }};
  const buffer<float> x{q, 1001};
  const buffer<float> y{q, 1000};
  q.launch(missed, range{1000}, y, x.subspan(1));
  EXPECT_TRUE(was_guessed(q, after, range{1000}, y, x.subspan(1)));
  EXPECT_TRUE(was_guessed(q, before, range{1000}, y, x.subspan(1)));
  EXPECT_TRUE(was_guessed(q, unlike, range{1000}, y));
}

TEST_P(first_run, a_kernel_over_groups_is_guessed_for_those_of_the_one_that_missed) {
  queue q{driver->gpu(GetParam())};
  const auto missed = make_grouped("missed");
  const auto after = make_grouped("after");
  const buffer<float> y{q, 256};
  q.launch(missed, nd_range{256, 128}, y);
  EXPECT_TRUE(was_guessed(q, after, nd_range{256, 128}, y));
}

TEST_P(first_run, a_kernel_is_new_until_it_is_loaded_or_dies_and_never_if_a_guess_would_not_pay) {
  queue q{driver->gpu(GetParam())};
  const std::uint64_t without = runtime::fingerprint_of_new_kernels();
  const kernel special{"special", [](item<1> i, span<int> y, constant<int> n) { y[i] = n; }};
  const kernel large{"large", [](item<1> i, span<int> y) {
                       for (int n = 0; n < 500; ++n) y[i + n] = y[i] * n;
                     }};
  make_sum("dead");
  EXPECT_EQ(runtime::fingerprint_of_new_kernels(), without);
  const auto sum = make_sum("sum");
  EXPECT_NE(runtime::fingerprint_of_new_kernels(), without);
  const buffer<float> y{q, 4};
  q.launch(sum, range{4}, y, y);
  EXPECT_EQ(runtime::fingerprint_of_new_kernels(), without);
}

#if KJ_WITH_CPU
INSTANTIATE_TEST_SUITE_P(on, first_run, testing::Values("cuda", "cpu"));
#else
INSTANTIATE_TEST_SUITE_P(on, first_run, testing::Values("cuda"));
#endif

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
