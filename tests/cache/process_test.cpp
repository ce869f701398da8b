// The cache as whole programs meet it, with a real compiler and real results.
#include "jit/cuda/nvrtc_search.hpp"
#include "tests/cache/cache_fixture.hpp"

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

class processes : public cache_fixture {
 protected:
  void SetUp() override {
    if (!KJ_WITH_CPU && support::environment_variable("KERJIT_DEVICE").empty())
      GTEST_SKIP() << "the CPU back end is left out";
  }

  command_result run(const std::string& command) const {
    command_result result = shell("export KERJIT_DEVICE=${KERJIT_DEVICE:-cpu}; " + command);
    EXPECT_EQ(result.status, 0) << command << '\n' << result.err;
    return result;
  }
};

TEST_F(processes, a_changed_helper_misses_and_changing_it_back_hits) {
  EXPECT_EQ(run("user_program call 1").out, "11\ncompiled 1, disk hits 0\n");
  EXPECT_EQ(run("user_program call 2").out, "12\ncompiled 1, disk hits 0\n");
  EXPECT_EQ(run("user_program call 1").out, "11\ncompiled 0, disk hits 1\n");
  EXPECT_THAT(run("kerjit-cache why call").out,
              ::testing::ContainsRegex("captured or literal value.* 1 +-> +2"));
}

TEST_F(processes, sixteen_start_together_on_an_empty_cache) {
  run("seq 16 | xargs -P 16 -I N user_program 0 8");
  EXPECT_EQ(run("kerjit-cache verify").out, "8 entries sound, 0 damaged\n");
  run("rm -r cache && seq 16 | xargs -P 16 -I N user_program unreliable N");
  run("kerjit-cache verify");
}

TEST_F(processes, a_damaged_entry_is_reported_recompiled_and_then_hit) {
  run("user_program double");
  const cache::digest key = folder().scan().at(0).keys.at(0);
  const std::vector<std::byte> code = folder().read(key).value().image;
  const std::string sound = read_text(folder().path_of(key));
  std::string flipped = sound;
  flipped.at(sound.find(std::string_view{reinterpret_cast<const char*>(code.data()), code.size()}) +
             code.size() / 2) ^= '\xff';
  for (const std::string& damaged : {std::string{}, sound.substr(0, sound.size() / 2), flipped}) {
    write_text(folder().path_of(key), damaged);
    EXPECT_THAT(shell("kerjit-cache verify").out, HasSubstr("0 entries sound, 1 damaged"));
    EXPECT_EQ(run("user_program double").out, "0 2 4 6\ncompiled 1, disk hits 0\n");
    EXPECT_EQ(run("user_program double").out, "0 2 4 6\ncompiled 0, disk hits 1\n");
  }
}

TEST_F(processes, a_disk_that_fills_part_way_leaves_right_results_and_no_entry) {
  for (const int code : {ENOSPC, EDQUOT}) {
    EXPECT_THAT(run("user_program full " + std::to_string(code)).err, HasSubstr("not being saved to disk"));
    EXPECT_TRUE(folder().scan().empty());
  }
}

TEST_F(processes, end_quietly_with_work_running_and_its_objects_in_globals) {
  for (const std::string way : {"return", "exit", "exit-on-thread"})
    EXPECT_EQ(run("exit_program " + way).err, "");
}

TEST_F(processes, any_thread_can_exit_at_any_stage_of_a_background_compilation) {
  for (const std::string delay_ms : {"0", "3", "8", "20", "40", "80"})
    EXPECT_EQ(run("KERJIT_CACHE=off exit_program exit-while-compiling " + delay_ms).err, "");
}

TEST_F(processes, end_quietly_while_kernels_are_compiled_ahead_and_store_none_of_them) {
  for (const std::string delay_ms : {"0", "3", "8", "20", "40", "80"})
    EXPECT_EQ(run("rm -rf cache; exit_program exit-while-guessing " + delay_ms).err, "");
  EXPECT_EQ(run("exit_program return-while-guessing").err, "");
  EXPECT_EQ(sound_entries(), 1U);
}

TEST_F(processes, a_destructor_launches_what_is_loaded_or_cached_and_is_refused_a_compile) {
  run("exit_program set 2");
  std::vector<std::string> ways{"set-late", "set-late-on-thread"};
#if KJ_WITH_CUDA
  // As when PyTorch or CuPy holds NVRTC too.
  ways.push_back("set-late " +
                 jit::cuda::find_nvrtc(support::environment_variable("KERJIT_NVRTC")).library.string());
#endif
  for (const std::string& way : ways) {
    const std::string out = run("exit_program " + way).out;
    EXPECT_THAT(out, ::testing::StartsWith("1\n1\n2\nkernel \"set\": it is not compiled yet")) << way;
    EXPECT_THAT(out, HasSubstr("the process has begun to exit")) << way;
  }
}

TEST_F(processes, a_forked_child_can_exit_with_its_parents_objects_in_globals) {
  // To LeakSanitizer, the child has lost whatever its parent's other threads held.
  EXPECT_EQ(run("LSAN_OPTIONS=detect_leaks=0 exit_program exit-in-child").err, "");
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
}  // namespace kerjit::cache_test::KJ_THIS_FILE
