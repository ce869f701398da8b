// The switches that show what the compiler and the launcher do.
#include <unistd.h>

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "jit/cache/key.hpp"
#include "jit/checks/checks.hpp"
#include "jit/engine/engine.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& file) {
  return (std::ostringstream{} << std::ifstream{file}.rdbuf()).str();
}

testing::AssertionResult holds(const std::string& text, const std::string& fragment) {
  if (text.find(fragment) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << fragment << "\" in:\n" << text;
}

support::settings settings_with(const char* variable, const char* value) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv(variable, value, 1);
  const std::unique_ptr<const char, int (*)(const char*)> restore{variable, unsetenv};
  // NOLINTEND(concurrency-mt-unsafe)
  return jit::read_settings();
}

class switches : public testing::Test {
 protected:
  switches() {
    fs::create_directories(folder);
    configuration.cache_directory = folder / "cache";
    configuration.cache_mode = support::cache_mode::read_write;
  }

  auto make_scale(std::string_view name = "scale") {
    return kernel{name, [&](item<1> i, span<float> a, constant<float> by) { BUG(a[i] *= by); }};
  }

  static const jit::canonical_kernel& canonical_of(const untyped_kernel& k) {
    return detail::access::state(k)->canonical();
  }

  /// For a GPU that need not exist.
  void compile_for_gpu(const untyped_kernel& k, const jit::variant& wanted) const {
    jit::engine{configuration}.get(
        {std::make_shared<jit::canonical_kernel>(canonical_of(k)), wanted, jit::target::cuda(90)});
  }

  support::settings configuration = jit::read_settings();
  const fs::path folder =
      configuration.cache_directory / testing::UnitTest::GetInstance()->current_test_info()->name();
  std::string planted;
};

TEST_F(switches, are_read_as_people_type_them) {
  EXPECT_EQ(settings_with("KERJIT_CHECK", "1").compile.checks, jit::checks::all);
  EXPECT_EQ(settings_with("KERJIT_CHECK", "Off").compile.checks, 0U);
  EXPECT_EQ(settings_with("KERJIT_CHECK", "Bounds, races").compile.checks,
            jit::checks::bounds | jit::checks::races);
  EXPECT_EQ(settings_with("KERJIT_CHECK", "no-races").compile.checks, jit::checks::all & ~jit::checks::races);
  KJ_EXPECT_ERROR(invalid, "KERJIT_CHECK: \"race\" is not on, off or one of these checks: bounds,",
                  settings_with("KERJIT_CHECK", "race"));
  EXPECT_TRUE(settings_with("KERJIT_LOG", "1").log_file.empty());
  EXPECT_EQ(settings_with("KERJIT_LOG", "/x/log").log_file, "/x/log");
  EXPECT_FALSE(settings_with("KERJIT_LOG", "0").log);
  EXPECT_EQ(settings_with("KERJIT_TRACE", "1").trace_file.filename(), "kerjit-trace.json");
  EXPECT_TRUE(settings_with("NVTX_INJECTION64_PATH", "profiler.so").nvtx);
  configuration.trace_file = folder / "absent" / "trace.json";
  KJ_EXPECT_ERROR(invalid, "KERJIT_TRACE: cannot write to", open_device(configuration));
}

TEST_F(switches, a_key_covers_lines_only_if_they_are_shown) {
  const ir::function here = canonical_of(make_scale()).function;
  ir::function moved = here;
  ++moved.locations.back().line;
  const auto differ = [&](const support::compile_options& options) {
    return jit::cache::key_of(here, {}, {}, options) != jit::cache::key_of(moved, {}, {}, options);
  };
  EXPECT_FALSE(differ({}));
  EXPECT_TRUE(differ({{}, jit::checks::bounds, false}));
  EXPECT_TRUE(differ({{}, 0, true}));
}

TEST_F(switches, the_trace_is_json_with_compiles_hits_launches_and_copies) {
  const std::string name = "a \"name\"\n\xff";
  for (const std::string first_event : {"compile: ", "disk hit: "}) {
    configuration.trace_file = folder / (first_event + "%p.json");
    queue q{open_device(configuration)};
    const buffer<float> a{q, std::vector(1000, 1.0F)};
    q.launch(make_scale(name), range{1000}, a, 2.0F);
    q.launch(make_scale(name), range{1000}, a, 2.0F);
    EXPECT_EQ(q.read(a)[999], 4.0F);

    std::multimap<std::string, nlohmann::json> by_category;
    const fs::path file = folder / (first_event + std::to_string(getpid()) + ".json");
    for (const nlohmann::json& event : nlohmann::json::parse(contents(file))) {
      if (event.at("ph") != "X") continue;
      EXPECT_GE(event.at("dur"), 0);
      by_category.emplace(event.at("cat"), event);
    }
    EXPECT_TRUE(holds(contents(file), first_event + "a \\\"name"));
    EXPECT_TRUE(holds(contents(file), "memory hit: "));
    EXPECT_EQ(by_category.count("copy"), 2U);
    ASSERT_EQ(by_category.count("launch"), 2U);
    const nlohmann::json& launch = by_category.lower_bound("launch")->second;
    EXPECT_TRUE(holds(launch.at("args").at("details"), "{1000} items"));
    EXPECT_GT(launch.at("ts"), by_category.lower_bound("copy")->second.at("ts"));
  }
}

TEST_F(switches, the_log_says_why_each_compile_happened_and_each_launch_once) {
  configuration.log = configuration.nvtx = true;
  configuration.log_file = folder / "log";
  queue q{open_device(configuration)};
  const buffer<float> a{q, std::vector(1024, 1.0F)};
  const kernel scale = make_scale();
  for (const float by : {2.0F, 3.0F, 3.0F}) q.launch(scale, range{1024}, a, by);
  q.launch(scale, range{8}, properties{global_offset{1}}, a, 3.0F);
  q.launch(kernel{"scale", [](item<1> i, span<float> b) { b[i] = 0; }}, range{8}, a);
  const graph twice = q.record([&] {
    for (int n = 0; n < 2; ++n) q.launch(scale, range{16}, a, 3.0F);
  });
  q.launch(twice);
  EXPECT_EQ(q.read(a)[8], 486.0F);

  const std::string log = contents(configuration.log_file);
  for (const char* news :
       {"kerjit: \"scale\": compiling variant (small", "this is its first use, and the disk cache lacks it",
        "a constant parameter has a new value", "does not suit the last variant (small",
        "its code or a captured value differs", "launching {1024} items in {", "launching {16} items"})
    EXPECT_TRUE(holds(log, news));
  if (q.get_device().kind() == device_kind::cpu) {
    EXPECT_EQ(log.find("launching {16}"), log.rfind("launching {16}"));
  } else {
    EXPECT_TRUE(holds(log, "not overlapped, because"));
  }
}

TEST_F(switches, a_disabled_pass_is_missing_from_the_dump) {
  const kernel scatter{"scatter", [](item<1> i, span<int> a) { a[(i + 3) % a.size()] = 1; }};
  for (const bool narrows : {true, false}) {
    configuration.dump_directory = folder / (narrows ? "with" : "without");
    if (!narrows) configuration.compile.disabled_passes = {"narrow_integers"};
    queue q{open_device(configuration)};
    q.launch(scatter, range{8}, buffer<int>{q, 8});
    q.wait();
    std::string names;
    for (const auto& file : fs::recursive_directory_iterator{configuration.dump_directory})
      names += file.path().filename().string() + ' ';
    EXPECT_EQ(holds(names, "narrow_integers"), narrows) << names;
  }
}

TEST_F(switches, the_dump_has_each_pass_that_runs_and_code_with_the_users_lines) {
  configuration.dump_directory = folder / "dump";
  configuration.compile.line_info = true;
  queue q{open_device(configuration)};
  const buffer<float> a{q, std::vector(8, 1.0F)};
  q.launch(make_scale(), range{8}, a, 2.0F);
  EXPECT_EQ(q.read(a)[7], 2.0F);

  const fs::path variant = *fs::directory_iterator{configuration.dump_directory};
  std::string names;
  for (const auto& file : fs::directory_iterator{variant}) names += file.path().filename().string() + ' ';
  EXPECT_TRUE(holds(names, "00-canonical.ir") && holds(names, "-lower_ids.ir")) << names;
  if (q.get_device().kind() != device_kind::cpu) return;
  EXPECT_TRUE(
      holds(contents(variant / "kernel.ll"), "!DILocation(line: " + planted.substr(planted.rfind(':') + 1)));
  const fs::path for_perf = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  EXPECT_TRUE(holds(contents(for_perf), ' ' + variant.filename().string() + '\n'));
  fs::remove(for_perf);
}

#if KJ_WITH_CUDA
TEST_F(switches, a_cubin_names_the_users_file_only_on_request) {
  const kernel k{"k", [&](item<1> i, span<float> a) { BUG(a[i] = 1); }};
  const auto names_file = [&] {
    const auto compiled = jit::engine{configuration}.get(
        {std::make_shared<jit::canonical_kernel>(canonical_of(k)), {}, jit::target::cuda(90)});
    const std::vector<std::byte>& cubin = compiled->image->bytes;
    return std::string_view{reinterpret_cast<const char*>(cubin.data()), cubin.size()}.find(
               "switches_test.cpp") != std::string_view::npos;
  };
  EXPECT_FALSE(names_file());
  configuration.compile.line_info = true;
  EXPECT_TRUE(names_file());
}

TEST_F(switches, the_log_says_why_a_gpu_kernel_was_not_vectorised) {
  configuration.log = true;
  configuration.log_file = folder / "log";
  const kernel count{"count", [&](item<1> i, span<int> a) { BUG(atomic_ref{a[i]}.fetch_add(1)); }};
  const kernel copy{"copy", [](item<1> i, span<int> a, span<int> b) { a[i] = b[i]; }};
  compile_for_gpu(count, {});
  compile_for_gpu(copy, {{.small = true, .coarsening = jit::coarsening::spread}, {}});
  compile_for_gpu(copy, {{.small = true, .coarsening = jit::coarsening::packed}, {}});
  const std::string log = contents(configuration.log_file);
  EXPECT_TRUE(holds(log, "\"count\": not vectorised, because of the atomic_add at " + planted));
  EXPECT_TRUE(holds(log, "because its arguments are not aligned alike"));
  EXPECT_TRUE(holds(log, "vectorised: each thread takes 4 neighbouring items"));
}
#endif

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
