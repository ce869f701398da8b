// The cache as whole programs meet it, with a real compiler and real results.
#include "tests/cache/cache_fixture.hpp"

namespace kerjit::cache_test {
namespace {

class processes : public cache_fixture {
 protected:
  void SetUp() override {
    if (!KJ_WITH_CPU) GTEST_SKIP() << "the CPU back end is left out";
  }

  command_result run(const std::string& command) const {
    command_result result = shell("export KERJIT_DEVICE=cpu; " + command);
    EXPECT_EQ(result.status, 0) << command << '\n' << result.err;
    return result;
  }
};

TEST_F(processes, a_changed_helper_misses_and_changing_it_back_hits) {
  EXPECT_EQ(run("user_program 1 1").out, "compiled 1, disk hits 0\n");
  EXPECT_EQ(run("user_program 2 1").out, "compiled 1, disk hits 0\n");
  EXPECT_EQ(run("user_program 1 1").out, "compiled 0, disk hits 1\n");
  EXPECT_THAT(run("kerjit-cache why add").out,
              ::testing::ContainsRegex("captured or literal value.* 1 +-> +2"));
}

TEST_F(processes, sixteen_start_together_on_an_empty_cache) {
  run("seq 16 | xargs -P 16 -I N user_program 0 8");
  EXPECT_EQ(run("kerjit-cache verify").out, "8 entries sound, 0 damaged\n");
}

TEST_F(processes, an_unusable_home_costs_one_warning) {
  write_text(scratch / "file", "");
  // Nobody, not even root, can make a folder in /proc.
  for (const std::string home : {"HOME=/proc", "-u HOME", "HOME=$PWD/file"}) {
    const command_result result = run("env -u KERJIT_CACHE_DIR " + home + " user_program 1 3");
    EXPECT_EQ(result.out, "compiled 3, disk hits 0\n");
    EXPECT_THAT(result.err, HasSubstr("not being saved to disk"));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
  }
  EXPECT_EQ(run("env -u KERJIT_CACHE_DIR -u HOME KERJIT_CACHE=off user_program 1 1").err, "");
}

TEST_F(processes, a_bundle_serves_without_a_cache) {
  run("user_program 1 3 && kerjit-cache export add.kjb");
  EXPECT_EQ(run("KERJIT_CACHE=off KERJIT_BUNDLE=add.kjb user_program 1 3").out, "compiled 0, disk hits 3\n");
}

TEST_F(processes, each_optional_pass_can_be_disabled) {
  std::string all;
  for (const std::string_view pass : jit::optional_passes()) all += std::string{pass} + ',';
  run("user_program 1 1");
  EXPECT_EQ(run("KERJIT_DISABLE_PASSES=" + all + " user_program 1 1").out, "compiled 1, disk hits 0\n");
}

TEST_F(processes, a_small_stack_is_enough) { run("ulimit -s 512 && user_program 1 1"); }

}  // namespace
}  // namespace kerjit::cache_test
