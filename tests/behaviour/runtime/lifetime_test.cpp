// Work that outlives its objects, threads, fork and exit.
#include <kerjit/kerjit.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cstdlib>
#include <latch>
#include <optional>
#include <thread>
#include <tuple>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// Reads its input only after a long computation.
auto make_slow_sum() {
  return kernel{"slow_sum", [](item<1>, span<int> out, span<const int> in, var<int> rounds) {
                  var<unsigned> x = 1U;
                  for ([[maybe_unused]] const auto round : loop(0, rounds)) x = x * x + 12345U;
                  var<int> total = 0;
                  for (const auto n : loop(0, in.size())) total += in[(n + x) % in.size()];
                  out[0] = total;
                }};
}

constexpr int slow = 3'000'000;

// Constructed before the library's first use, so destroyed after everything that it set up.
buffer<int> global_buffer;
std::optional<decltype(make_slow_sum())> global_kernel;
graph global_graph;
compilation global_compilation;

[[noreturn]] void exit_with_work_running() {
  queue q;
  global_buffer = buffer<int>{q, std::vector<int>(64, 1)};
  global_kernel = make_slow_sum();
  global_graph =
      q.record([&] { q.launch(*global_kernel, range{1}, global_buffer, global_buffer.subspan(32), slow); });
  for (int n = 0; n < 20; ++n) q.launch(global_graph);
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(lifetime, the_process_can_exit_with_work_running) {
  EXPECT_EXIT(exit_with_work_running(), testing::ExitedWithCode(0), "^$");
}

/// The handler stands for the static destructors that a compiler registers while it runs.
[[noreturn]] void exit_while_compiling() {
  static const std::uint64_t before = jit_stats().compiled;
  queue q;
  global_compilation = q.precompile({kernel{"late", [](item<1> i, span<int> out) { out[i] = 170'001; }}});
  static_cast<void>(std::atexit([] {
    if (jit_stats().compiled != before + 1) _exit(1);
    global_compilation = {};
    _exit(0);
  }));
  std::exit(2);  // NOLINT(concurrency-mt-unsafe)
}

TEST(lifetime, exit_lets_a_background_compilation_finish_first) {
  EXPECT_EXIT(exit_while_compiling(), testing::ExitedWithCode(0), "^$");
}

TEST(lifetime, memory_is_not_reused_while_another_queue_reads_it) {
  queue a{shared_queue().get_device()};
  queue b{a.get_device()};
  const buffer<int> out{b, 1};
  {
    const buffer<int> sevens{a, 1024};
    a.fill(sevens, 7);
    b.launch(make_slow_sum(), range{1}, out, sevens, slow);
  }
  const buffer<int> nines{a, 1024};
  a.fill(nines, 9);
  a.wait();
  EXPECT_EQ(b.read(out)[0], 7168);
}

TEST(lifetime, another_queues_first_use_of_pinned_or_imported_memory_follows_the_first_queue) {
  queue a{shared_queue().get_device()};
  queue b{a.get_device()};
  const buffer<int> sevens{a, std::vector<int>(1024, 7)};
  const std::vector<view<int>> results{pinned_buffer<int>{a, 1},
                                       from_dlpack<int>(a, to_dlpack(a, buffer<int>{a, 1}))};
  for (const view<int>& result : results) {
    a.fill(result, 0);
    a.launch(make_slow_sum(), range{1}, result, sevens, slow);
    EXPECT_EQ(b.read(result)[0], 7168);
  }
}

TEST(lifetime, memory_that_a_batch_reaches_through_a_pointer_is_freed_after_it) {
  const kernel first{"first", [](item<1>, span<int> out, ptr<const int> in) { out[0] = in[100]; }};
  queue& q = shared_queue();
  const buffer<int> out{q, 1};
  buffer<int> sevens{q, std::vector<int>(1024, 7)};
  q.wait();
  q.batch([&] {
    const int* const address = sevens.data();
    q.launch(first, range{1}, out, address);
    sevens = {};
    queue other{q.get_device()};
    EXPECT_EQ(other.read(buffer<int>{other, std::vector<int>(1024, 9)})[100], 9);
  });
  EXPECT_EQ(q.read(out)[0], 7);
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST(lifetime, a_handle_that_was_moved_from_is_empty_or_refused) {
  queue q{shared_queue().get_device()};
  auto sum = make_slow_sum();
  buffer<int> values{q, {3, 4}};
  strided_view matrix{values, {1, 2}};
  auto total = q.reduce(values, plus{});
  graph g = q.record([] {});
  event mark = q.record_event();
  const std::tuple taken{std::move(q),     std::move(sum), std::move(values), std::move(matrix),
                         std::move(total), std::move(g),   std::move(mark)};
  KJ_EXPECT_ERROR(invalid, "moved from", q.wait());
  KJ_EXPECT_ERROR(invalid, "moved from", buffer<int>(q, 1));
  KJ_EXPECT_ERROR(invalid, "moved from", q.record([] {}));
  KJ_EXPECT_ERROR(invalid, "moved from", static_cast<void>(total.get()));
  q = std::get<queue>(taken);
  const auto& kept = std::get<buffer<int>>(taken);
  KJ_EXPECT_ERROR(invalid, "moved from", q.launch(sum, range{1}, kept, kept, 0));
  KJ_EXPECT_ERROR(invalid, "moved from", sum.info(q.get_device()));
  KJ_EXPECT_ERROR(invalid, "moved from", q.assign(kept, total + kept));
  KJ_EXPECT_ERROR(invalid, "empty", q.launch(g));
  EXPECT_TRUE(values.empty() && mark.is_complete());
  EXPECT_EQ(matrix.extents(), (std::array<std::int64_t, 2>{}));
  EXPECT_EQ(q.read(kept), (std::vector{3, 4}));
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

TEST(lifetime, another_queue_waits_for_each_new_result) {
  queue a{shared_queue().get_device()};
  queue b{a.get_device()};
  const auto slow_sum = make_slow_sum();
  const buffer<int> partial{a, 1};
  for (const int value : {7, 9, 11}) {
    a.launch(slow_sum, range{1}, partial, buffer<int>{a, std::vector<int>(1024, value)}, slow);
    const view<int> total = a.reduce(partial, plus{}).elements();
    EXPECT_EQ(b.read(total)[0], 1024 * value);
  }
}

TEST(lifetime, pinned_memory_is_not_reused_while_it_is_read) {
  queue& q = shared_queue();
  const buffer<int> out{q, 1};
  for (const int value : {7, 9}) {
    const pinned_buffer<int> in{q, 1024};
    std::fill(in.begin(), in.end(), value);
    if (value == 7) q.launch(make_slow_sum(), range{1}, out, in, slow);
  }
  EXPECT_EQ(q.read(out)[0], 7168);
}

TEST(lifetime, an_early_load_leaves_no_stale_copy_of_its_neighbour) {
  const kernel add{"add", [](item<1> i, span<int> out, span<const int> early, span<const int> late) {
                     out[i] = early[0] + late[0];
                   }};
  queue& q = shared_queue();
  const buffer<int> line{q, {1, 0}};
  const buffer<int> sevens{q, std::vector<int>(2, 7)};
  const buffer<int> out{q, 4096};
  const auto producer = make_slow_sum();
  const auto work = [&] {
    q.fill(line.subspan(1), 0);
    q.launch(producer, range{1}, line.subspan(1), sevens, slow / 10);
    q.launch(add, range{4096}, out, line.subspan(0, 1), line.subspan(1));
  };
  q.launch(q.record(work));
  EXPECT_EQ(q.read(out), std::vector<int>(4096, 15));
  work();
  EXPECT_EQ(q.read(out), std::vector<int>(4096, 15));
}

TEST(lifetime, any_thread_can_launch_and_sixteen_compile_once) {
  const auto successor = [](const char* name) {
    return kernel{name, [](item<1> i, span<int> out) { out[i] = cast<int>(i) + 1; }};
  };
  const auto run = [](const auto& k) {
    queue& q = shared_queue();
    const buffer<int> out{q, 4};
    q.launch(k, range{4}, out);
    EXPECT_EQ(q.read(out), (std::vector{1, 2, 3, 4}));
  };
  const auto warm = successor("warm");
  run(warm);
  std::jthread{[&] { run(warm); }}.join();

  const auto cold = successor("cold");
  const std::uint64_t before = jit_stats().compiled;
  std::latch ready{16};
  std::vector<std::jthread> threads(16);
  for (std::jthread& each : threads) {
    each = std::jthread{[&] {
      ready.arrive_and_wait();
      run(cold);
    }};
  }
  threads.clear();
  EXPECT_EQ(jit_stats().compiled - before, 1U);
}

TEST(lifetime, the_compiling_threads_floating_point_mode_does_not_reach_the_code) {
  queue& q = shared_queue();
  const buffer<float> out{q, 2};
  std::jthread{[&] {
    std::fesetround(FE_DOWNWARD);
    const kernel thirds{"thirds", [](item<1>, span<float> to, constant<float> three) {
                          to[0] = var<float>{1.0F} / 3.0F;
                          to[1] = 1.0F / three;
                        }};
    q.launch(thirds, range{1}, out, 3.0F);
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  }}.join();
  EXPECT_EQ(q.read(out), std::vector<float>(2, 0x1.555556p-2F));
}

TEST(lifetime, threads_in_batches_share_one_compilation) {
  const kernel successor{"successor", [](item<1> i, span<int> out) { out[i] = cast<int>(i) + 160'001; }};
  const std::uint64_t before = jit_stats().compiled;
  std::latch ready{16};
  {
    std::vector<std::jthread> threads;
    threads.reserve(16);
    for (int n = 0; n < 16; ++n) {
      threads.emplace_back([&, n] {
        queue q = n % 2 == 0 ? shared_queue() : queue{};
        const buffer<int> out{q, 2};
        ready.arrive_and_wait();
        for (int round = 0; round < 50; ++round) q.batch([&] { q.launch(successor, range{2}, out); });
        EXPECT_EQ(q.read(out), (std::vector{160'001, 160'002}));
      });
    }
  }
  EXPECT_EQ(jit_stats().compiled - before, 1U);
}

TEST(lifetime, a_forked_child_is_told_and_its_parent_carries_on) {
  const kernel successor{"successor", [](item<1> i, span<int> out) { out[i] = cast<int>(i) + 1; }};
  std::optional<queue> q{std::in_place};
  buffer<int> out{*q, 4};
  q->launch(successor, range{4}, out);
  q->wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool is_told = fails_with(errc::invalid, {"fork"}, [&] { q->launch(successor, range{4}, out); }) &&
                         fails_with(errc::invalid, {"fork"}, [&] { q->wait(); }) &&
                         fails_with(errc::invalid, {"fork"}, [] { queue{}; });
    out = {};
    q.reset();
    _exit(is_told ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  q->fill(out, 0);
  q->launch(successor, range{4}, out);
  EXPECT_EQ(q->read(out), (std::vector{1, 2, 3, 4}));
}

TEST(lifetime, a_child_that_is_forked_inside_a_batch_does_not_run_it_again) {
  queue q{shared_queue().get_device()};
  const buffer<int> count{q, {0}};
  pid_t child = -1;
  const bool is_told = fails_with(errc::invalid, {"fork"}, [&] {
    q.batch([&] {
      q.assign(count, count + 1);
      child = fork();
    });
  });
  if (child == 0) _exit(is_told ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(q.read(count)[0], 1);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
