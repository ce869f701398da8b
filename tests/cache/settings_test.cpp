// Settings that name a file, as people type them.
#include <cstdlib>

#include "jit/engine/engine.hpp"
#include "tests/cache/cache_fixture.hpp"

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
support::settings read_with(const char* variable, const char* value) {
  const std::string before = support::environment_variable(variable);
  const std::shared_ptr<void> restore{nullptr, [&](void*) { ::setenv(variable, before.c_str(), 1); }};
  ::setenv(variable, value, 1);
  return jit::read_settings();
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(typed_settings, off_names_no_file) {
  for (const char* off : {"0", "00", "off", "No", "false", "none", "disabled", "0\r", "\"0\""}) {
    EXPECT_EQ(read_with("KERJIT_DUMP", off).dump_directory, "") << off;
    EXPECT_EQ(read_with("KERJIT_TRACE", off).trace_file, "") << off;
    EXPECT_FALSE(read_with("KERJIT_LOG", off).log) << off;
  }
  EXPECT_TRUE(read_with("KERJIT_BUNDLE", "off").bundles.empty());
  EXPECT_TRUE(read_with("KERJIT_DISABLE_PASSES", "none").compile.disabled_passes.empty());
}

TEST(typed_settings, on_and_levels_choose_the_usual_place) {
  for (const char* on : {"1", "2", "10", "ON", "y", "debug", "Verbose", "all", " 1 "}) {
    EXPECT_EQ(read_with("KERJIT_DUMP", on).dump_directory, fs::absolute("kerjit-dump")) << on;
    EXPECT_EQ(read_with("KERJIT_TRACE", on).trace_file, fs::absolute("kerjit-trace.json")) << on;
    const support::settings logging = read_with("KERJIT_LOG", on);
    EXPECT_TRUE(logging.log && logging.log_file.empty()) << on;
  }
  EXPECT_EQ(read_with("KERJIT_LOG", "stdout").log_file, "/dev/stdout");
}

TEST(typed_settings, a_path_loses_its_quotes_and_line_ending_but_not_its_case) {
  for (const char* path : {"/My Logs/2", "\"/My Logs/2\"", "'/My Logs/2'\r", "/My Logs/2 "}) {
    EXPECT_EQ(read_with("KERJIT_LOG", path).log_file, "/My Logs/2") << path;
    EXPECT_EQ(read_with("KERJIT_CACHE_DIR", path).cache_directory, "/My Logs/2") << path;
  }
  EXPECT_EQ(read_with("KERJIT_DUMP", "./0").dump_directory, fs::absolute("./0"));
}

TEST(typed_settings, what_may_not_be_meant_as_a_path_or_a_limit_is_refused) {
  const auto refusal = [](const char* variable, const char* value) {
    return error_of([&] { read_with(variable, value); });
  };
  for (const char* variable : {"KERJIT_CACHE_DIR", "KERJIT_NVRTC"}) {
    for (const char* value : {"0", "off", "1", "12"})
      EXPECT_THAT(refusal(variable, value), thrown(errc::invalid, "is not a path")) << variable << value;
  }
  for (const char* variable : {"KERJIT_DUMP", "KERJIT_TRACE", "KERJIT_BUNDLE"}) {
    for (const char* value : {"-", "-1", "stderr", "$HOME/x", "~ada/x"})
      EXPECT_THAT(refusal(variable, value), thrown(errc::invalid, "write \"./")) << variable << value;
  }
  EXPECT_THAT(refusal("KERJIT_CACHE_MAX_SIZE", "0"), thrown(errc::invalid, "no cache or no limit"));
}

}  // namespace
}  // namespace kerjit::cache_test::KJ_THIS_FILE
