// Compiling in the background: guesses, and variants that are asked for without waiting.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "jit/cache/bundle_file.hpp"
#include "jit/engine/compile_ahead.hpp"
#include "support/compiler_threads.hpp"
#include "tests/cache/cache_fixture.hpp"
#include "tests/support/one_core.hpp"

#if KJ_WITH_CUDA
#include "jit/cuda/nvrtc.hpp"
#endif

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

using program = std::span<const jit::compile_input>;

/// The limit only turns a hang into a failure.
void await(const std::function<bool()>& holds) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{20};
  while (!holds()) {
    ASSERT_LT(std::chrono::steady_clock::now(), limit);
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
}

jit::demand demand_for(program kernels) { return jit::greatest_demand(kernels, &jit::compile_input::demand); }

jit::outcome poll(jit::engine& engine, const jit::request& wanted) {
  std::optional<jit::outcome> result;
  await([&] { return (result = engine.get_if_ready(wanted)).has_value(); });
  return result.value_or(jit::outcome{});
}

class ahead : public cache_fixture {
 protected:
  void SetUp() override {
    if (support::usable_cores() == 1) GTEST_SKIP() << "nothing is guessed on one core";
  }

  /// Whether getting it made the engine ask what else is likely.
  static bool asks_for_guesses(jit::engine& engine, const jit::request& wanted) {
    bool asked = false;
    engine.get(wanted, [&] {
      asked = true;
      return std::vector<jit::request>{};
    });
    return asked;
  }

  /// The first is compiled by itself, and the others as one program.
  std::vector<jit::request> kernels = many_kernels(6);
  std::atomic<bool> has_entered = false;
  std::atomic<bool> may_leave = false;
};

TEST_F(ahead, guesses_share_a_program_and_show_only_when_they_are_needed) {
  const auto engine = new_engine();
  engine->guess(kernels);
  await([&] { return compiler->calls == 2; });
  EXPECT_TRUE(serves(*poll(*engine, kernels[2]).artifact, kernels[2]));
  EXPECT_TRUE(serves(*engine->get(kernels[4]), kernels[4]));
  EXPECT_EQ(compiler->calls, 2);
  EXPECT_EQ(engine->stats().compiled, 2U);
  EXPECT_EQ(sound_entries(), 2U);
  EXPECT_EQ(folder().scan().size(), 1U);
  EXPECT_EQ(get_anew({kernels[2], kernels[3], kernels[4]}), "compiled 1, disk hits 2");
}

TEST_F(ahead, only_an_unforeseen_compilation_sets_off_guesses) {
  const auto engine = new_engine();
  EXPECT_TRUE(asks_for_guesses(*engine, kernels[0]));
  EXPECT_FALSE(asks_for_guesses(*engine, kernels[0]));
  EXPECT_FALSE(asks_for_guesses(*new_engine(), kernels[0]));
  engine->guess({&kernels[1], 1});
  EXPECT_FALSE(asks_for_guesses(*engine, kernels[1]));
}

TEST_F(ahead, nothing_is_guessed_if_it_is_off_or_for_a_dump_or_on_one_core) {
  settings.compile_ahead = false;
  EXPECT_FALSE(asks_for_guesses(*new_engine(), kernels[0]));
  settings.compile_ahead = true;
  test::on_one_core([&] { EXPECT_FALSE(new_engine()->is_first_run("stage", 1)); });
  settings.dump_directory = scratch / "dump";
  EXPECT_FALSE(asks_for_guesses(*new_engine(), kernels[1]));
}

TEST_F(ahead, what_the_disk_has_is_guessed_only_after_a_change_of_compiler) {
  get_anew(kernels);
  const auto engine = new_engine();
  engine->guess(kernels);
  EXPECT_TRUE(engine->get_if_ready(kernels[5]));
  EXPECT_EQ(engine->stats().disk_hits, 1U);

  compiler->version = "fake 2";
  const auto later = new_engine();
  later->get(kernels[0], [&] { return kernels; });
  EXPECT_FALSE(asks_for_guesses(*later, kernels[5]));
  EXPECT_EQ(folder().read(key_of(kernels[5])).value().entries.back().replaced_compiler, "fake 1");
}

TEST_F(ahead, a_needed_variant_does_not_wait_for_its_company) {
  compiler->on_program = [&](program inputs) {
    if (inputs.size() == 1) return;
    has_entered = true;
    await([&] { return may_leave.load(); });
  };
  const auto engine = new_engine();
  engine->guess(kernels);
  await([&] { return has_entered.load(); });
  EXPECT_TRUE(serves(*engine->get(kernels[3]), kernels[3]));
  may_leave = true;
}

TEST_F(ahead, a_needed_variant_is_given_up_if_its_company_is_sooner) {
  compiler->on_program = [&](program inputs) {
    if (inputs.size() > 1) {
      has_entered = true;
      await([&] { return may_leave.load(); });
    } else if (inputs[0].lowered->metadata.name == "add3") {
      may_leave = true;
      await([&] { return demand_for(inputs) == jit::demand::none; });
      throw jit::given_up();
    }
  };
  const auto engine = new_engine();
  engine->guess(kernels);
  await([&] { return has_entered.load(); });
  EXPECT_TRUE(serves(*engine->get(kernels[3]), kernels[3]));
}

TEST_F(ahead, a_variant_that_is_being_compiled_alone_is_not_started_again) {
  compiler->on_program = [&](program inputs) {
    has_entered = true;
    await([&] { return demand_for(inputs) == jit::demand::now; });
  };
  const auto engine = new_engine();
  engine->guess({kernels.data(), 1});
  await([&] { return has_entered.load(); });
  EXPECT_TRUE(serves(*engine->get(kernels[0]), kernels[0]));
  EXPECT_EQ(compiler->calls, 1);
}

TEST_F(ahead, several_needed_variants_do_not_wait_for_one_that_is_being_compiled_alone) {
  compiler->on_program = [&](program) {
    if (!has_entered.exchange(true)) await([&] { return may_leave.load(); });
  };
  const auto engine = new_engine();
  engine->guess({kernels.data(), 1});
  await([&] { return has_entered.load(); });
  EXPECT_TRUE(engine->get(kernels).back().artifact);
  may_leave = true;
}

TEST_F(ahead, a_wrong_guess_is_given_up_when_its_kernel_is_launched) {
  compiler->on_program = [&](program inputs) {
    if (inputs[0].facts.small) return;
    has_entered = true;
    await([&] { return demand_for(inputs) == jit::demand::none; });
    may_leave = true;
  };
  const auto engine = new_engine();
  engine->guess({kernels.data(), 1});
  await([&] { return has_entered.load(); });
  kernels[0].variant.facts.small = true;
  engine->get(kernels[0]);
  await([&] { return may_leave.load(); });
}

TEST_F(ahead, a_guess_that_does_not_compile_fails_alone_and_only_when_it_is_needed) {
  kernels[2] = adding("bad", 0);
  const auto engine = new_engine();
  engine->guess(kernels);
  for (const int n : {1, 3, 5}) EXPECT_TRUE(poll(*engine, kernels[n]).artifact) << n;
  EXPECT_THAT(error_of([&] { engine->get(kernels[2]); }), thrown(errc::build, "bad kernel"));
}

TEST_F(ahead, open_guesses_are_bounded_until_their_kernels_die) {
  constexpr std::size_t bound = jit::compile_ahead::max_open_guesses;
  kernels = many_kernels(bound + 1);
  const auto engine = new_engine();
  engine->guess(kernels);
  EXPECT_TRUE(asks_for_guesses(*engine, kernels[bound]));

  const std::weak_ptr<const jit::canonical_kernel> dead = kernels[bound - 1].kernel;
  kernels.clear();
  await([&] { return dead.expired(); });
  const jit::request next = adding("next", 1);
  engine->guess({&next, 1});
  EXPECT_FALSE(asks_for_guesses(*engine, next));
}

TEST_F(ahead, a_fork_ends_the_guesses_so_that_both_processes_can_compile) {
  compiler->on_program = [&](program inputs) {
    if (has_entered.exchange(true)) return;
    await([&] { return demand_for(inputs) == jit::demand::none; });
    may_leave = true;
    throw jit::given_up();
  };
  settings.cache_mode = support::cache_mode::off;
  const auto engine = new_engine();
  engine->guess(kernels);
  await([&] { return has_entered.load(); });
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(20);
    ::_exit(may_leave && serves(*engine->get(kernels[0]), kernels[0]) ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  for (const jit::request& each : kernels) EXPECT_TRUE(poll(*engine, each).artifact);
}

TEST_F(ahead, a_variant_can_be_asked_for_without_waiting) {
  settings.compile_ahead = false;
  compiler->on_program = [&](program) { await([&] { return may_leave.load(); }); };
  const auto engine = new_engine();
  EXPECT_FALSE(engine->get_if_ready(kernels[0]));
  EXPECT_FALSE(engine->get_if_ready(kernels[0]));
  may_leave = true;
  EXPECT_TRUE(serves(*poll(*engine, kernels[0]).artifact, kernels[0]));
  EXPECT_TRUE(new_engine()->get_if_ready(kernels[0]));
  EXPECT_EQ(compiler->calls, 1);
  EXPECT_TRUE(poll(*engine, adding("bad", 0)).failure);
  EXPECT_EQ(compiler->calls, 2);
}

TEST_F(ahead, a_run_is_the_first_until_the_cache_has_seen_its_kernels) {
  const auto is_first = [&](std::uint64_t fingerprint) {
    return new_engine()->is_first_run("stage", fingerprint);
  };
  EXPECT_TRUE(is_first(1));
  EXPECT_TRUE(is_first(2));
  EXPECT_FALSE(is_first(1));
  shell("kerjit-cache clear");
  EXPECT_TRUE(is_first(1));
  settings.cache_mode = support::cache_mode::read_only;
  EXPECT_FALSE(is_first(3));
  settings.cache_mode = support::cache_mode::off;
  EXPECT_TRUE(is_first(1));
}

TEST_F(ahead, a_run_with_a_bundle_is_never_the_first) {
  get_anew(kernels);
  cache::write_bundle(scratch / "all.kjb", {{folder().read(key_of(kernels[0])).value()}});
  settings.bundles = {scratch / "all.kjb"};
  EXPECT_FALSE(new_engine()->is_first_run("stage", 1));
}

TEST_F(ahead, the_list_of_starts_is_bounded) {
  const auto engine = new_engine();
  for (std::uint64_t n = 0; n < 1100; ++n) ASSERT_TRUE(engine->is_first_run("stage", n));
  EXPECT_LE(fs::file_size(settings.cache_directory / "starts.marks"), 16U << 10);
  EXPECT_FALSE(engine->is_first_run("stage", 1099));
}

#if KJ_WITH_CUDA
TEST_F(ahead, nvrtc_stops_when_the_demand_ends) {
  const jit::cuda::nvrtc library{jit::cuda::find_nvrtc("")};
  if (library.version() < std::pair{12, 8}) GTEST_SKIP() << "this NVRTC cannot be stopped";
  int questions = 0;
  const auto compile = [&] {
    static_cast<void>(library.compile(
        "__global__ void k(int* x) { *x = 1; }", jit::target::cuda(90), jit::cuda::nvrtc::product::cubin, {},
        [&] { return ++questions < 5 ? jit::demand::later : jit::demand::none; }));
  };
  EXPECT_THAT(error_of(compile), thrown(errc::build, "CANCELLED"));
}

TEST_F(ahead, a_guess_is_not_parsed_beside_a_needed_program) {
  jit::cuda::front_end shared;
  std::optional<jit::cuda::front_end::turn> needed{std::in_place, shared, jit::needed_now};
  const std::jthread guess{[&] {
    const jit::cuda::front_end::turn own{shared, [&] {
                                           has_entered = true;
                                           return jit::demand::later;
                                         }};
    EXPECT_TRUE(may_leave);
  }};
  await([&] { return has_entered.load(); });
  std::ignore = jit::cuda::front_end::turn{shared, jit::needed_now};
  may_leave = true;
  needed.reset();
}
#endif

}  // namespace
}  // namespace kerjit::cache_test::KJ_THIS_FILE
