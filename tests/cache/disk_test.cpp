// The disk cache under damage, races, kills and failing file systems.
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "jit/cache/bundle_file.hpp"
#include "jit/cache/tuning.hpp"
#include "tests/cache/cache_fixture.hpp"
#include "tests/cache/file_faults.hpp"

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

using disk = cache_fixture;

constexpr const char* one_compiled = "compiled 1, disk hits 0";
constexpr const char* one_hit = "compiled 0, disk hits 1";

/// The child exits with 0 unless `body` throws or fails an expectation. Its warnings are dropped.
pid_t start_process(const std::function<void()>& body) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  if (std::freopen("/dev/null", "w", stderr) == nullptr) ::_exit(2);
  try {
    body();
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(::testing::Test::HasFailure() ? 1 : 0);
}

int status_of(pid_t child) {
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

std::uint64_t bytes_under(const fs::path& root) {
  std::uint64_t total = 0;
  for (const auto& item : fs::recursive_directory_iterator{root})
    total += item.is_regular_file() ? item.file_size() : 0;
  return total;
}

TEST_F(disk, a_damaged_entry_is_reported_and_replaced) {
  const jit::request k = adding("k", 2);
  const jit::request other = adding("other", 2);
  get_anew({k});
  get_anew({other});
  const fs::path path = path_of(k);
  const std::string sound = read_text(path);
  std::string flipped = sound;
  flipped[sound.find("kj_k_")] ^= 1;
  std::string newer = sound;
  newer[12] = 9;
  const std::vector<std::pair<std::string, std::function<void()>>> damages{
      {"it is empty", [&] { write_text(path, ""); }},
      {"bytes of data where it should have", [&] { write_text(path, sound.substr(0, sound.size() / 2)); }},
      {"bytes of data where it should have", [&] { write_text(path, sound + "x"); }},
      {"checksum", [&] { write_text(path, flipped); }},
      {"format version 9", [&] { write_text(path, newer); }},
      {"not a kerjit cache entry", [&] { write_text(path, std::string(100, 'x')); }},
      {"other kernels", [&] { write_text(path, read_text(path_of(other))); }},
      {"other users can write", [&] { ::chmod(path.c_str(), 0666); }},
      {"larger than any entry", [&] { fs::resize_file(path, 2UL << 30); }},
      {"not a regular file", [&] { EXPECT_TRUE(fs::remove(path) && ::mkfifo(path.c_str(), 0600) == 0); }}};
  for (const auto& [cause, damage] : damages) {
    SCOPED_TRACE(cause);
    damage();
    const command_result verified = shell("kerjit-cache verify");
    EXPECT_EQ(verified.status, 1);
    EXPECT_THAT(verified.out, HasSubstr(cause));
    EXPECT_EQ(get_anew({k}), one_compiled);
    EXPECT_EQ(get_anew({k}), one_hit);
  }
}

TEST_F(disk, another_users_entry_is_not_run) {
  const jit::request k = adding("k", 2);
  get_anew({k});
  if (::chown(path_of(k).c_str(), ::geteuid() + 1, 0) != 0) GTEST_SKIP() << "only root can give a file away";
  EXPECT_THAT(error_of([&] { static_cast<void>(folder().read(key_of(k))); }),
              thrown(errc::invalid, "another user"));
  EXPECT_EQ(get_anew({k}), one_compiled);
}

TEST_F(disk, is_private_whatever_the_umask) {
  const mode_t before = ::umask(0);
  get_anew(many_kernels(2));
  ::umask(before);
  EXPECT_EQ(fs::status(settings.cache_directory).permissions(), fs::perms::owner_all);
  for (const auto& item : fs::recursive_directory_iterator{settings.cache_directory}) {
    EXPECT_EQ(item.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << item.path();
  }
}

TEST_F(disk, read_only_changes_nothing_and_off_reads_nothing) {
  const jit::request k = adding("k", 1);
  get_anew({k});
  const auto written = fs::last_write_time(path_of(k));
  settings.cache_mode = support::cache_mode::read_only;
  EXPECT_EQ(get_anew({k, adding("k", 2)}), "compiled 1, disk hits 1");
  settings.cache_mode = support::cache_mode::off;
  EXPECT_EQ(get_anew({k}), one_compiled);
  EXPECT_EQ(sound_entries(), 1U);
  EXPECT_EQ(fs::last_write_time(path_of(k)), written);
}

TEST_F(disk, stays_within_its_limit_and_keeps_what_is_in_use) {
  settings.cache_max_bytes = 1 << 20;
  compiler->image_bytes = 50'000;
  const std::vector<jit::request> kernels = many_kernels(105);
  get_anew({kernels[0]});
  for (const jit::request& k : std::span{kernels}.subspan(1)) {
    ASSERT_EQ(get_anew({k}), one_compiled);
    ASSERT_LE(bytes_under(settings.cache_directory), settings.cache_max_bytes);
    ASSERT_EQ(get_anew({k, kernels[0]}), "compiled 0, disk hits 2");
  }
  EXPECT_GT(folder().size_bytes(), settings.cache_max_bytes * 8 / 10);
  EXPECT_THAT(shell("kerjit-cache stats --format json").out,
              HasSubstr("\"size_bytes\": " + std::to_string(bytes_under(settings.cache_directory)) + ","));
}

TEST_F(disk, recounts_when_its_tally_is_lost) {
  compiler->image_bytes = 50'000;
  for (const jit::request& k : many_kernels(10)) get_anew({k});
  fs::remove(settings.cache_directory / "kernels/size.tally");
  settings.cache_max_bytes = 200'000;
  get_anew({adding("k", 1)});
  EXPECT_LE(bytes_under(settings.cache_directory), settings.cache_max_bytes);
}

TEST_F(disk, a_program_larger_than_the_limit_evicts_nothing) {
  get_anew({adding("small", 1)});
  settings.cache_max_bytes = compiler->image_bytes = 100'000;
  EXPECT_EQ(status_of(start_process([&] { get_anew({adding("large", 1)}); })), 0);
  EXPECT_EQ(get_anew({adding("small", 1)}), one_hit);
  EXPECT_EQ(sound_entries(), 1U);
}

TEST_F(disk, a_full_disk_leaves_no_partial_entry) {
  const std::vector<std::function<void()>> shortages{[] { fill_disk_after(0, ENOSPC); },
                                                     [] { fill_disk_after(500, ENOSPC); },
                                                     [] { fill_disk_after(500, EDQUOT); },
                                                     [] {
                                                       const rlimit limit{500, 500};
                                                       ::setrlimit(RLIMIT_FSIZE, &limit);
                                                     }};
  for (const auto& run_short : shortages) {
    const pid_t child = start_process([&] {
      run_short();
      get_anew(many_kernels(3));
    });
    EXPECT_EQ(status_of(child), 0);
    EXPECT_TRUE(folder().scan().empty());
  }
}

TEST_F(disk, a_write_that_fails_only_on_closing_leaves_no_entry) {
  const pid_t child = start_process([&] {
    always_fail("close", EDQUOT);
    get_anew(many_kernels(3));
  });
  EXPECT_EQ(status_of(child), 0);
  EXPECT_TRUE(folder().scan().empty());
}

TEST_F(disk, stays_within_its_limit_when_a_file_cannot_be_removed_or_the_folder_listed) {
  settings.cache_max_bytes = 300'000;
  compiler->image_bytes = 50'000;
  const jit::request stuck = adding("stuck", 1);
  get_anew({stuck});
  const std::string stuck_path = path_of(stuck);
  for (const std::string_view function : {"remove", "readdir"}) {
    const pid_t child = start_process([&] {
      always_fail(function, EBUSY, stuck_path);
      for (const jit::request& k : many_kernels(20)) get_anew({k});
    });
    EXPECT_EQ(status_of(child), 0);
    EXPECT_LE(bytes_under(settings.cache_directory), settings.cache_max_bytes) << function;
    EXPECT_EQ(get_anew({adding("add19", 19)}), one_hit);
  }
}

TEST_F(disk, entries_from_a_clock_that_runs_ahead_do_not_push_out_new_ones) {
  settings.cache_max_bytes = 300'000;
  compiler->image_bytes = 50'000;
  for (const auto ahead : {std::chrono::minutes{10}, std::chrono::minutes{100'000}}) {
    for (const jit::request& k : many_kernels(5)) {
      get_anew({k});
      fs::last_write_time(path_of(k), fs::file_time_type::clock::now() + ahead);
    }
    const jit::request newest = adding("newest", static_cast<int>(ahead.count()));
    get_anew({newest});
    EXPECT_EQ(get_anew({newest}), one_hit);
  }
}

TEST_F(disk, tuning_results_are_bounded) {
  const cache::tuning_directory results{settings.cache_directory};
  cache::tuning result;
  result.candidates.resize(1);
  const fs::path tuning = settings.cache_directory / "tuning";
  const auto path_of_result = [&](std::uint64_t n) { return tuning / (cache::digest{0, n}.hex() + ".kjt"); };
  results.write({0, 0}, result);
  write_text(tuning / "notes.txt", "");
  for (std::uint64_t n = 1; n < 4200; ++n) fs::create_hard_link(path_of_result(0), path_of_result(n));
  results.write({1, 1}, result);
  EXPECT_EQ(results.keys().size(), 4096U);
  EXPECT_TRUE(results.read({1, 1}) && fs::exists(tuning / "notes.txt"));
}

TEST_F(disk, each_file_call_of_a_launch_can_fail_without_a_leak_or_lasting_harm) {
  settings.cache_max_bytes = 100'000;
  compiler->image_bytes = 40'000;
  const std::vector<jit::request> pair = many_kernels(2);
  const std::vector<jit::request> singles{adding("a", 1), adding("b", 1)};
  const auto descriptors = [] { return std::distance(fs::directory_iterator{"/proc/self/fd"}, {}); };
  const auto open_before = descriptors();
  const auto work = [&] {
    for (const auto& kernels : {pair, pair, {singles[0]}, {singles[1]}}) get_anew(kernels);
  };
  const std::set failed = fail_each_file_call(work, [&](std::string_view function) {
    SCOPED_TRACE(function);
    EXPECT_EQ(descriptors(), open_before);
    EXPECT_LE(sound_entries(), 4U);
    for (const cache::stored_file& file : folder().scan())
      EXPECT_THAT(file.temporaries, ::testing::IsEmpty());
    work();
    EXPECT_EQ(get_anew({singles[1]}), one_hit);
    EXPECT_LE(folder().size_bytes(), settings.cache_max_bytes);
    fs::remove_all(settings.cache_directory);
  });
  EXPECT_EQ(failed, (std::set<std::string_view>{"access", "close", "fstat", "ftruncate", "getentropy", "link",
                                                "lstat", "mkdir", "open", "openat", "read", "readdir",
                                                "remove", "rename", "stat", "unlink", "utimensat", "write"}));
}

TEST_F(disk, each_file_call_on_a_bundle_can_fail_and_leave_the_old_one_or_the_new) {
  const jit::request k = adding("k", 1);
  get_anew({k});
  const cache::bundle shipped{{folder().read(key_of(k)).value()}};
  const fs::path path = scratch / "k.kjb";
  cache::write_bundle(path, {});
  bool is_written = false;
  const auto work = [&] {
    const std::string outcome = error_of([&] {
      cache::write_bundle(path, shipped);
      is_written = true;
      EXPECT_EQ(cache::read_bundle(path).programs.size(), 1U);
    });
    EXPECT_THAT(outcome, ::testing::AnyOf(thrown(errc::invalid, "k.kjb"), "nothing was thrown"));
  };
  const std::set failed = fail_each_file_call(work, [&](std::string_view function) {
    EXPECT_EQ(cache::read_bundle(path).programs.size(), std::exchange(is_written, false) ? 1U : 0U)
        << function;
    cache::write_bundle(path, {});
  });
  EXPECT_THAT(failed, ::testing::IsSupersetOf({"open", "write", "close", "rename", "read"}));
}

#if KJ_WITH_CUDA
TEST_F(disk, each_file_call_of_the_search_for_nvrtc_can_fail_and_the_next_launch_works) {
  settings.cache_mode = support::cache_mode::off;
  const jit::request k = adding("k", 1);
  jit::engine{settings}.get(k);
  std::optional<jit::toolchain> compilers;
  const auto search = [&] {
    static_cast<void>(compilers.emplace(jit::toolchain::installed(settings)).identity(jit::backend::cuda));
  };
  const std::set failed = fail_each_file_call(search, [&](std::string_view function) {
    EXPECT_TRUE(jit::engine(settings, *compilers).get(k)) << function;
  });
  EXPECT_TRUE(failed.contains("open"));
}
#endif

TEST_F(disk, works_without_hard_links) {
  const pid_t child = start_process([&] {
    always_fail("link", EPERM);
    get_anew(many_kernels(3));
  });
  EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(folder().scan().size(), 3U);
  EXPECT_EQ(get_anew(many_kernels(3)), "compiled 0, disk hits 3");
}

TEST_F(disk, sixteen_processes_race_with_and_without_failing_file_calls) {
  const std::vector<jit::request> kernels = many_kernels(8);
  for (std::uint32_t round = 0; round < 40; ++round) {
    const bool faulty = round >= 20;
    fs::remove_all(settings.cache_directory);
    std::vector<pid_t> children;
    for (std::uint32_t n = 0; n < 16; ++n) {
      children.push_back(start_process([&] {
        if (faulty) fail_file_calls(5, round * 1000 + n * 37);
        const auto split = kernels.begin() + n % 8;
        get_anew({split, kernels.end()});
        get_anew({kernels.begin(), split});
      }));
    }
    for (const pid_t child : children) ASSERT_EQ(status_of(child), 0);
    const std::size_t sound = sound_entries();
    ASSERT_TRUE(faulty ? sound <= 8 : sound == 8) << sound << " entries in round " << round;
  }
}

TEST_F(disk, killed_and_stopped_writers_harm_nobody) {
  compiler->image_bytes = 200'000;
  const std::vector<jit::request> kernels = many_kernels(4);
  get_anew(kernels);
  const cache::program program = folder().read(key_of(kernels[0])).value();
  std::mt19937 random{1};
  for (int round = 0; round < 40; ++round) {
    const pid_t writer = start_process([&] {
      for (int n = 0; n < 100'000; ++n) folder().write(program, 1UL << 30);
    });
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 8000});
    ::kill(writer, SIGSTOP);
    EXPECT_TRUE(folder().write(program, 1UL << 30));
    ::kill(writer, SIGKILL);
    status_of(writer);
    ASSERT_EQ(sound_entries(), 4U);
  }
  EXPECT_EQ(get_anew(kernels), "compiled 0, disk hits 4");
}

TEST_F(disk, a_dead_writers_file_is_removed_once_it_is_old) {
  get_anew({adding("k", 1)});
  const std::string left = path_of(adding("k", 2)).string() + ".0123456789abcdef.tmp";
  write_text(left, "half of an entry");
  shell("kerjit-cache trim");
  EXPECT_TRUE(fs::exists(left));
  fs::last_write_time(left, fs::last_write_time(left) - std::chrono::hours{2});
  shell("kerjit-cache trim");
  EXPECT_FALSE(fs::exists(left));
  EXPECT_EQ(sound_entries(), 1U);
}

}  // namespace
}  // namespace kerjit::cache_test::KJ_THIS_FILE
