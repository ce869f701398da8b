// Keys, compiling together, threads and fork.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <set>
#include <thread>

#include "jit/cache/bundle_file.hpp"
#include "jit/cache/key.hpp"
#include "jit/engine/compile_together.hpp"
#include "jit/passes/canonicalize.hpp"
#include "support/compiler_threads.hpp"
#include "tests/cache/cache_fixture.hpp"

namespace kerjit::cache_test::KJ_THIS_FILE {
namespace {

using engine = cache_fixture;

TEST_F(engine, keys_cover_all_that_shapes_the_code) {
  const jit::request base = adding("k", 1);
  jit::request other_target = base;
  other_target.target = jit::target::cuda(80);
  ir::function declared = base.kernel->function;
  declared.metadata.declared.max_linear_work_group_size = 64;
  const std::set keys{key_of(base),
                      key_of(adding("k", 2)),
                      key_of(adding("other name", 1)),
                      key_of(adding("k", 1, {.small = true})),
                      key_of(adding("k", 1, {.local_size = {64, 1, 1}})),
                      key_of(adding_constant("k", 1)),
                      key_of(adding_constant("k", 2)),
                      key_of(other_target),
                      cache::key_of(declared, {}, base.target, {}),
                      cache::key_of(base.kernel->function, {}, base.target, {{"a_pass"}})};
  EXPECT_EQ(keys.size(), 10U);
}

TEST_F(engine, keys_ignore_source_locations) {
  const jit::request base = adding("k", 1);
  ir::function moved = base.kernel->function;
  moved.locations.push_back({"/another/checkout/k.cpp", 12});
  moved.instructions.back().location = 1;
  EXPECT_EQ(cache::key_of(moved, {}, base.target, {}), key_of(base));
}

TEST_F(engine, symbols_are_identifiers_whatever_the_name) {
  const cache::digest key{0xabcdef0123456789, 0};
  EXPECT_EQ(jit::symbol_for("rms_norm", key), "kj_rms_norm_abcdef012345");
  EXPECT_EQ(jit::symbol_for("", key), "kj_abcdef012345");
  EXPECT_EQ(jit::symbol_for("2d größe*/\n#x", key), "kj_2d_gr_e_x_abcdef012345");
  EXPECT_LT(jit::symbol_for(std::string(10'000, 'x'), key).size(), 70U);
}

TEST_F(engine, compiles_kernels_together_and_finds_each_alone) {
  const std::vector<jit::request> kernels = many_kernels(32);
  EXPECT_EQ(get_anew(kernels), "compiled 32, disk hits 0");
  EXPECT_LE(compiler->calls, 4);
  EXPECT_EQ(folder().scan().size(), static_cast<std::size_t>(compiler->calls));
  for (const jit::request& one : kernels) EXPECT_EQ(get_anew({one}), "compiled 0, disk hits 1");
}

TEST_F(engine, kernels_compiled_together_share_an_image_when_asked_for_one_by_one) {
  const std::vector<jit::request> kernels = many_kernels(6);
  get_anew(kernels);
  const auto later = new_engine();
  std::set<const jit::image*> images;
  for (const jit::request& one : kernels) images.insert(later->get(one)->image.get());
  EXPECT_EQ(images.size(), 1U);
  EXPECT_EQ(later->stats().disk_hits, 6U);
}

TEST_F(engine, bounds_the_kernels_in_a_program) {
  get_anew(many_kernels(200));
  for (const cache::stored_file& file : folder().scan()) EXPECT_LE(file.keys.size(), 64U);
}

TEST_F(engine, keeps_targets_apart_and_compiles_a_repeated_request_once) {
  std::vector requests(3, adding("k", 1));
  requests[1].target = jit::target::cuda(80);
  EXPECT_EQ(get_anew(requests), "compiled 2, disk hits 0");
  EXPECT_EQ(compiler->calls, 2);
}

TEST_F(engine, a_bad_kernel_fails_alone) {
  std::vector<jit::request> kernels = many_kernels(9);
  kernels[4] = adding("bad", 0);
  const auto first = new_engine();
  const std::vector<jit::outcome> outcomes = first->get(kernels);
  for (std::size_t n = 0; n < kernels.size(); ++n) {
    EXPECT_EQ(outcomes[n].artifact && serves(*outcomes[n].artifact, kernels[n]), n != 4);
  }
  EXPECT_THAT(error_of([&] { std::rethrow_exception(outcomes[4].failure); }),
              thrown(errc::build, "bad kernel"));
  EXPECT_THAT(error_of([&] { first->get(kernels[4]); }), thrown(errc::build, "bad kernel"));
  EXPECT_EQ(sound_entries(), 8U);
}

TEST_F(engine, another_compiler_recompiles_and_none_does_not) {
  const jit::request k = adding("k", 1);
  get_anew({k});
  compiler->version = "fake 2";
  EXPECT_EQ(get_anew({k}), "compiled 1, disk hits 0");
  EXPECT_EQ(get_anew({k}), "compiled 0, disk hits 1");
  compiler->version = "";
  EXPECT_EQ(get_anew({k}), "compiled 0, disk hits 1");
}

TEST_F(engine, only_without_a_compiler_does_a_more_general_variant_stand_in) {
  const jit::request fast =
      adding("k", 1, {.small = true, .disjoint = true, .coarsening = jit::coarsening::spread});
  get_anew({adding("k", 1), adding("k", 1, {.small = true})});
  compiler->version = "";
  EXPECT_EQ(new_engine()->get(fast)->facts, jit::launch_facts{.small = true});
  EXPECT_EQ(new_engine()->get(adding("k", 1, {.disjoint = true}))->facts, jit::launch_facts{});
  EXPECT_THAT(error_of([&] { new_engine()->get(adding("k", 1, {.folded_grid = true})); }),
              thrown(errc::feature_not_supported, "no compiler"));
  compiler->version = "fake 1";
  EXPECT_EQ(new_engine()->get(fast)->facts, fast.variant.facts);
}

TEST_F(engine, a_bundle_serves_any_compiler_but_only_its_own_build) {
  const jit::request k = adding("k", 1);
  get_anew({k});
  cache::bundle shipped{{folder().read(key_of(k)).value()}};
  settings.cache_mode = support::cache_mode::off;
  settings.bundles = {scratch / "k.kjb"};
  EXPECT_THAT(error_of([&] { get_anew({k}); }), thrown(errc::invalid, "k.kjb: No such file"));

  cache::write_bundle(settings.bundles[0], shipped);
  compiler->version = "fake 2";
  EXPECT_EQ(get_anew({k}), "compiled 0, disk hits 1");

  shipped.programs[0].build = "0.0.1+old";
  cache::write_bundle(settings.bundles[0], shipped);
  compiler->version = "";
  EXPECT_THAT(error_of([&] { get_anew({k}); }),
              thrown(errc::feature_not_supported, "k.kjb is from another build"));
}

TEST_F(engine, memory_is_bounded) {
  settings.cache_mode = support::cache_mode::off;
  settings.memory_cache_bytes = 350'000;
  compiler->image_bytes = 100'000;
  const auto only = new_engine();
  std::vector<std::weak_ptr<const jit::artifact>> made;
  for (const jit::request& k : many_kernels(10)) made.emplace_back(only->get(k));
  EXPECT_EQ(std::ranges::count(made, false, &std::weak_ptr<const jit::artifact>::expired), 3);
  EXPECT_EQ(only->get(adding("add9", 9)), made.back().lock());
}

TEST_F(engine, memory_keeps_what_is_in_use_and_the_512_variants_that_were_asked_for_last) {
  settings.cache_mode = support::cache_mode::off;
  const auto only = new_engine();
  const std::vector<jit::request> kernels = many_kernels(700);
  const auto in_use = only->get(kernels[0]);
  std::vector<std::weak_ptr<const jit::artifact>> dropped;
  for (const jit::request& k : std::span{kernels}.subspan(1)) {
    dropped.emplace_back(only->get(k));
    only->get(kernels[1]);
  }
  EXPECT_EQ(std::ranges::count(dropped, false, &std::weak_ptr<const jit::artifact>::expired), 512);
  EXPECT_EQ(only->get(kernels[0]), in_use);
  EXPECT_EQ(only->stats().compiled, 700U);
}

TEST_F(engine, threads_share_one_compilation) {
  compiler->while_compiling = [] { std::this_thread::sleep_for(std::chrono::milliseconds{20}); };
  const auto shared = new_engine();
  const jit::request k = adding("k", 1);
  std::vector<std::jthread> threads;
  for (int n = 0; n < 16; ++n) threads.emplace_back([&] { EXPECT_TRUE(serves(*shared->get(k), k)); });
  threads.clear();
  EXPECT_EQ(compiler->calls, 1);
}

TEST_F(engine, compilations_reuse_their_threads) {
  std::set<pid_t> threads;
  compiler->while_compiling = [&] { threads.insert(::gettid()); };
  const auto only = new_engine();
  for (const jit::request& k : many_kernels(static_cast<int>(support::usable_cores()) + 8)) only->get(k);
  EXPECT_LE(threads.size(), support::usable_cores());
}

TEST_F(engine, compilers_get_a_large_stack) {
  std::size_t stack_bytes = 0;
  compiler->while_compiling = [&] {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    pthread_attr_destroy(&attributes);
  };
  get_anew({adding("k", 1)});
  EXPECT_GE(stack_bytes, 64UL << 20);
}

TEST_F(engine, a_forked_child_compiles_unless_the_parent_was_compiling) {
  const auto shared = new_engine();
  const auto child_gets = [&](const std::string& expected) {
    const pid_t child = ::fork();
    if (child == 0)
      ::_exit(error_of([&] { shared->get(adding("k", 2)); }).find(expected) == std::string::npos);
    int status = -1;
    ::waitpid(child, &status, 0);
    return status == 0;
  };
  shared->get(adding("k", 1));
  EXPECT_TRUE(child_gets("nothing was thrown"));

  std::latch entered{1};
  std::latch forked{1};
  compiler->while_compiling = [&] {
    entered.count_down();
    forked.wait();
  };
  const std::jthread busy{[&] { shared->get(adding("k", 3)); }};
  entered.wait();
  EXPECT_TRUE(child_gets("fork()"));
  forked.count_down();
}

TEST_F(engine, dumps_each_pass_and_the_code_even_on_a_warm_cache) {
  const jit::request k = adding("k", 1);
  get_anew({k});
  settings.dump_directory = scratch / "dump";
  get_anew({k});
  const fs::path dumped = settings.dump_directory / jit::symbol_for("k", key_of(k));
  EXPECT_THAT(read_text(dumped / "00-canonical.ir"), HasSubstr("global_id"));
  EXPECT_THAT(read_text(dumped / "kernel.cu"), HasSubstr("store"));
  EXPECT_GT(std::distance(fs::directory_iterator{dumped}, {}), 2);
}

#if KJ_WITH_CUDA
using nvrtc = cache_fixture;

TEST_F(nvrtc, reports_each_kernels_resources_and_source) {
  const std::vector kernels{adding("one", 1), adding("*/\"\n#error", 2)};
  for (const jit::outcome& result : jit::engine{settings}.get(kernels)) {
    if (result.failure) std::rethrow_exception(result.failure);
    EXPECT_GE(result.artifact->usage.registers, 4U);
    EXPECT_LE(result.artifact->usage.registers, 32U);
  }
  const cache::program stored = folder().read(key_of(kernels[0])).value();
  ASSERT_EQ(stored.entries.size(), 2U);
  EXPECT_THAT(stored.compiler_options, ::testing::Contains("--fmad=false"));
  EXPECT_THAT(stored.entries[0].code.generated_source, HasSubstr(stored.entries[0].symbol));
  EXPECT_THAT(stored.entries[0].code.generated_source, ::testing::Not(HasSubstr(stored.entries[1].symbol)));
}

TEST_F(nvrtc, a_failure_carries_the_log_and_the_source) {
  ir::function f = adding_function("broken", 1);
  f.append(ir::opcode::inline_ptx, ir::type::none, {},
           ir::encode(ir::assembly{f.add_string("no_such_instruction;"), 0}));
  jit::request broken = adding("broken", 1);
  broken.kernel = std::make_shared<const jit::canonical_kernel>(jit::canonicalize(f));
  const std::vector<jit::outcome> outcomes =
      jit::engine{settings}.get(std::vector{broken, adding("sound", 1)});
  EXPECT_TRUE(outcomes[1].artifact);
  ASSERT_TRUE(outcomes[0].failure);
  const std::string message = error_of([&] { std::rethrow_exception(outcomes[0].failure); });
  for (const char* part : {"kernel \"broken\"", "ptxas", "__global__"})
    EXPECT_THAT(message, thrown(errc::build, part));
}

TEST_F(nvrtc, errors_name_what_was_looked_for) {
  jit::request k = adding("k", 1);
  const auto failure = [&] { return error_of([&] { jit::engine{settings}.get(k); }); };
  k.target = jit::target::cuda(35);
  EXPECT_THAT(failure(), thrown(errc::feature_not_supported, "cannot compile for sm_35; it knows sm_"));
  settings.nvrtc_library = scratch;
  EXPECT_THAT(failure(), thrown(errc::feature_not_supported, "libnvrtc.so.12 in " + scratch.string()));
  settings.nvrtc_library = scratch / "libnvrtc.so.13";
  EXPECT_THAT(failure(),
              thrown(errc::feature_not_supported, settings.nvrtc_library + ", as KERJIT_NVRTC says"));
  write_text(settings.nvrtc_library, "not a library");
  EXPECT_THAT(failure(), thrown(errc::feature_not_supported, "cannot load NVRTC: " + settings.nvrtc_library));
}

TEST_F(nvrtc, identity_follows_the_contents_and_not_the_path) {
  const auto identity = [&](const std::string& name, const std::string& contents) {
    settings.nvrtc_library = scratch / name;
    write_text(settings.nvrtc_library, contents);
    return jit::toolchain::installed(settings).identity(jit::backend::cuda);
  };
  EXPECT_EQ(identity("a.so", "release 1"), identity("b.so", "release 1"));
  EXPECT_NE(identity("a.so", "release 1"), identity("a.so", "release 2"));
}
#endif

}  // namespace
}  // namespace kerjit::cache_test::KJ_THIS_FILE
