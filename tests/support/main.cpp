// Starts a test program with an empty disk cache of its own.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/settings.hpp"

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  testing::InitGoogleTest(&argc, argv);
  // A death test runs the program anew, since a forked child cannot use its parent's devices.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  if (!GTEST_FLAG_GET(internal_run_death_test).empty()) return RUN_ALL_TESTS();

  // Under KERJIT_TEST_CACHES the cache is kept, for the test that compiles its kernels for other targets.
  const fs::path kept = kerjit::support::environment_variable("KERJIT_TEST_CACHES");
  const fs::path cache = kept.empty()
                             ? fs::temp_directory_path() / ("kerjit-test-" + std::to_string(getpid()))
                             : kept / fs::path{argv[0]}.filename();
  fs::remove_all(cache);
  setenv("KERJIT_CACHE_DIR", cache.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const int status = RUN_ALL_TESTS();
  if (kept.empty()) fs::remove_all(cache);
  return status;
}
