// Data and errors that must not go missing between queues, rehearsals and other libraries.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <optional>
#include <span>
#include <thread>

#include "runtime/transfer/dlpack_abi.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class lost_work : public testing::Test {
 protected:
  /// Sets `out[0]` only after a long computation.
  void set_late(queue& on, const view<int>& out, int value) { on.launch(dawdle, 1, out, value, 3'000'000); }

  queue q{shared_queue().get_device()};
  queue other{q.get_device()};
  kernel<void(item<1>, span<int>, var<int>, var<int>)> dawdle{
      "dawdle", [](item<1>, span<int> out, var<int> value, var<int> rounds) {
        var<unsigned> x = 1U;
        for ([[maybe_unused]] const auto round : loop(0, rounds)) x = x * x + 12345U;
        out[0] = where(x == 7U, 0, value);
      }};
  kernel<void(item<1>, span<int>, span<const int>)> add{
      "add", [](item<1> i, span<int> to, span<const int> from) { to[i] += from[i]; }};
};

TEST_F(lost_work, a_filled_buffer_that_a_dropped_kernel_was_to_change_is_not_read_stale) {
  const buffer<int> sums{q, {10, 20, 30}};
  for (const bool updates : {false, true}) {
    std::optional<buffer<int>> weights;
    const auto step = [&] {
      if (!weights) {
        q.fill(weights.emplace(q, 3), 2);
        updates ? q.launch(add, 3, *weights, sums) : q.assign(*weights, sums);
      }
      q.launch(add, 3, sums, *weights);
    };
    q.precompile(step).wait();
    KJ_EXPECT_ERROR(invalid, "compute it before", step());
  }
  std::optional<buffer<int>> total;
  const auto accumulate = [&] {
    if (!total) q.fill(total.emplace(q, 3), 1);
    q.launch(add, 3, *total, sums);
  };
  q.precompile(accumulate).wait();
  accumulate();
  EXPECT_EQ(q.read(*total), (std::vector{11, 21, 31}));
}

TEST_F(lost_work, a_buffer_that_is_made_on_a_first_call_gets_the_hosts_data) {
  const std::vector numbers{1, 2, 3};
  const std::vector<std::function<view<int>()>> makers{
      [&] {
        pinned_buffer<int> made{q, 3};
        q.fill(made, 0);
        q.copy(numbers, made);
        return made;
      },
      [&] { return buffer{q, numbers}; }, [&] { return buffer<int>{q, {1, 2, 3}}; },
      [&] {
        buffer<int> made{q, 3};
        q.fill(made, 3);
        q.copy(std::span{numbers}.first(2), made.subspan(0, 2));
        return made;
      }};
  int round = 0;
  const std::vector<std::function<void(detail::callback)>> ways{
      [&](detail::callback step) { q.precompile(step).wait(), step(); },
      [&](detail::callback step) {
        q.launch_tuned(tuner{add, {{"round", {++round, 0}}}}, range{3}, [&](const candidate&) { step(); });
      },
      [&](detail::callback step) {
        graph g = q.record(step);
        g.update(step);
        q.launch(g);
      }};
  for (const auto& way : ways) {
    for (const auto& make : makers) {
      std::optional<view<int>> weights;
      const buffer<int> sums{q, {10, 20, 30}};
      way([&] {
        if (!weights) weights = make();
        q.launch(add, 3, sums, *weights);
        q.fill(weights->subspan(2), 4);
      });
      EXPECT_EQ(q.read(sums), (std::vector{11, 22, 33}))
          << &way - ways.data() << ' ' << &make - makers.data();
    }
  }
}

TEST_F(lost_work, a_graph_uploads_again_on_each_launch) {
  const buffer<int> one{q, {1}};
  buffer<int> count;
  const graph g = q.record([&] { q.launch(add, 1, count = buffer<int>{q, {5}}, one); });
  q.launch(g);
  q.launch(g);
  EXPECT_EQ(q.read(count)[0], 6);
}

TEST_F(lost_work, a_buffer_that_only_a_dropped_kernel_wrote_cannot_be_read) {
  const buffer<int> sum{q, {1}};
  std::optional<buffer<int>> table;
  const auto step = [&] {
    if (!table) q.launch(dawdle, 1, table.emplace(q, 1), 5, 0);
    q.launch(add, 1, sum, *table);
  };
  q.precompile(step).wait();
  KJ_EXPECT_ERROR(invalid, "never written", step());
  KJ_EXPECT_ERROR(invalid, "never written", q.read(*table));
  table.reset();
  KJ_EXPECT_ERROR(invalid, "never written",
                  q.launch_tuned(tuner{add, {}}, range{1}, [&](const candidate&) { step(); }));
  std::optional<device_value<int>> total;
  q.precompile([&] { total = q.reduce(sum, plus{}); }).wait();
  KJ_EXPECT_ERROR(invalid, "never written", static_cast<void>(total->get()));

  table.reset();
  const auto with_scratch = [&] {
    q.launch(dawdle, 1, table ? *table : table.emplace(q, 1), 5, 0);
    step();
  };
  q.precompile(with_scratch).wait();
  with_scratch();
  EXPECT_EQ(q.read(sum)[0], 6);
}

TEST_F(lost_work, a_trial_saves_another_queues_buffer_after_that_queues_writes) {
  const buffer<int> one{q, {1}};
  const tuner choices{add, {{"trial", {0, 1}}}};
  q.launch(add, 1, buffer<int>{q, {0}}, one);
  const buffer<int> value{other, {0}};
  set_late(other, value, 41);
  q.launch_tuned(choices, range{1}, [&](const candidate&) { q.launch(add, 1, value, one); });
  EXPECT_EQ(q.read(value)[0], 42);
}

TEST_F(lost_work, a_winner_that_cannot_run_at_a_size_gives_way_to_the_next_best) {
  const kernel grouped{"grouped", [](nd_item<1>) {}};
  const buffer<int> calls{q, {0}};
  const buffer<int> one{q, {1}};
  const buffer<int> sink{q, 1};
  for (const bool declines : {false, true}) {
    const std::vector<tunable> groups{{declines ? "declined" : "refused", {3, 8, 20, 28}}};
    const auto launch = [&](const tuner& choices, int size, int items) {
      return q.launch_tuned(choices, range{size}, [&](const candidate& c) {
        const int group = c[groups[0].name];
        if (declines && items % group != 0) return;
        q.launch(add, 1, calls, one);
        q.launch(dawdle, 1, sink, 0, group == 8 ? 50'000'000 : 0);
        q.launch(grouped, nd_range{items, group});
      })[groups[0].name];
    };
    q.fill(calls, 0);
    const tuner timed{grouped, groups};
    const int winner = launch(timed, 280, 280);
    for (const tuner& choices : {timed, tuner{grouped, groups}}) {
      EXPECT_EQ(launch(choices, 320, 320), 20) << "8 is slower";
      EXPECT_EQ(launch(choices, 336, 336), 28);
      EXPECT_EQ(launch(choices, 267, 267), 3) << "it could not run in the trial";
      EXPECT_EQ(launch(choices, 420, 420), winner);
    }
    EXPECT_EQ(q.read(calls)[0], 9);
    if (declines) {
      EXPECT_EQ(launch(timed, 280, 9), 3) << "the size does not say everything";
    } else {
      KJ_EXPECT_ERROR(nd_range, "does not divide", launch(timed, 269, 269));
      EXPECT_EQ(q.read(calls)[0], 9);
    }
  }
}

TEST_F(lost_work, a_value_waits_for_whichever_queue_computes_it) {
  const buffer<int> input{q, {0}};
  std::optional<device_value<int>> total;
  graph g;
  for (const int value : {3, 4}) {
    g = q.record([&] {
      set_late(q, input, value);
      total = q.reduce(input, plus{});
    });
    other.batch([&] {
      other.launch(g);
      if (value == 3) {
        EXPECT_EQ(total->get(), value);
      }
    });
    EXPECT_EQ(total->get(), value);
  }
  const device_value<int> direct = q.reduce(input, plus{});
  set_late(other, direct.elements(), 9);
  EXPECT_EQ(direct.get(), 9);
}

enum class ending : std::uint8_t { queue_is_dropped, queue_is_alive, caught };

[[noreturn]] void fail_an_assertion(ending how) {
  const kernel doomed{"doomed", [](item<1> i, var<int> rounds) {
                        var<unsigned> x = 1U;
                        for ([[maybe_unused]] const auto round : loop(0, rounds)) x = x * x + 12345U;
                        $assert(i != 2 || x == 7U);
                      }};
  std::optional<queue> q{std::in_place};
  q->launch(doomed, 4, 3'000'000);
  if (how == ending::caught) {
    KJ_EXPECT_ERROR(device_fault, "doomed", q->wait());
  }
  if (how == ending::queue_is_dropped) {
    for (const event done = q->record_event(); !done.is_complete();) std::this_thread::yield();
    q.reset();
    queue{}.wait();
    std::_Exit(0);
  }
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(failed_assertion, that_nobody_waits_for_is_printed_once) {
  const char* const line =
      "^kerjit: work failed, and nothing waited for it: kernel \"doomed\", work-item .2.: [^\n]*assertion "
      "failed[^\n]*\n$";
  EXPECT_EXIT(fail_an_assertion(ending::queue_is_dropped), testing::ExitedWithCode(0), line);
  EXPECT_EXIT(fail_an_assertion(ending::queue_is_alive), testing::ExitedWithCode(0), line);
  EXPECT_EXIT(fail_an_assertion(ending::caught), testing::ExitedWithCode(0), "^$");
}

using temporaries = lost_work;

/// Their pages are hardly touched, so this takes addresses and not memory.
TEST_F(temporaries, do_not_pile_up_in_a_batch_or_behind_slow_work) {
  const std::size_t size_bytes = on_cuda() ? q.get_device().global_memory_bytes() / 100 : 64 << 20;
  const pinned_buffer<int> progress{q, 1};
  const kernel count{"count", [](item<1>, span<int> steps) { atomic_ref{steps[0]} += 1; }};
  const auto furthest_lead = [&](queue* guest) {
    q.fill(progress, 0);
    q.wait();
    int lead = 0;
    for (int step = 0; step < 40; ++step) {
      const buffer<int> temporary{q, size_bytes / sizeof(int)};
      lead = std::max(lead, step - std::atomic_ref<int>{progress[0]}.load());
      if (guest != nullptr) guest->fill(temporary.subspan(1, 1), 0);
      q.launch(dawdle, 1, temporary, 1, 1'000'000);
      q.launch(count, 1, progress);
    }
    return lead;
  };
  EXPECT_LE(furthest_lead(&other), 8);
  if (on_cuda()) return;  // There, one queue's later work reuses the memory.
  EXPECT_LE(furthest_lead(nullptr), 8);
  q.batch([&] { EXPECT_LE(furthest_lead(nullptr), 8); });
}

TEST_F(temporaries, of_another_queue_or_library_do_not_pile_up_either) {
  const std::size_t size_bytes = on_cuda() ? q.get_device().global_memory_bytes() / 100 : 64 << 20;
  const auto size = size_bytes / sizeof(int);
  const buffer<int> lent{q, size};
  const pinned_buffer<int> progress{q, 1};
  const kernel count{"count", [](item<1>, span<int> steps) { atomic_ref{steps[0]} += 1; }};
  std::array<DLManagedTensor*, 40> tensors{};
  for (const auto& [is_import, in_batch] : {std::pair{false, true}, {true, true}, {true, false}}) {
    if (is_import) std::ranges::generate(tensors, [&] { return to_dlpack(q, lent); });
    q.fill(progress, 0);
    q.wait();
    int lead = 0;
    const auto steps = [&, imports = is_import] {
      for (int step = 0; step < 40; ++step) {
        const view<int> temporary =
            imports ? from_dlpack<int>(q, tensors.at(step)) : buffer<int>{other, size};
        lead = std::max(lead, step - std::atomic_ref<int>{progress[0]}.load());
        q.launch(dawdle, 1, temporary, 1, 1'000'000);
        q.launch(count, 1, progress);
      }
    };
    in_batch ? q.batch(steps) : steps();
    EXPECT_LE(lead, 14) << is_import << in_batch;
  }
}

using dlpack = lost_work;

TEST_F(dlpack, memory_that_the_host_reads_is_handed_over_finished) {
  const view<int> memory = on_cuda() ? view<int>{pinned_buffer<int>{q, 1}} : buffer<int>{q, 1};
  q.fill(memory, 0);
  set_late(q, memory, 8);
  DLManagedTensor* const tensor = to_dlpack(q, memory);
  EXPECT_EQ(*static_cast<const int*>(tensor->dl_tensor.data), 8);
  tensor->deleter(tensor);
}

TEST_F(dlpack, a_versioned_tensor_carries_its_read_only_flag) {
  DLManagedTensorVersioned* const fixed = to_dlpack_versioned(q, view<const int>{buffer<int>{q, {1, 2}}});
  EXPECT_EQ(fixed->version.major, 1U);
  EXPECT_EQ(fixed->flags, 1U);
  KJ_EXPECT_ERROR(invalid, "read-only", from_dlpack<int>(q, fixed));
  fixed->version.major = 2;
  KJ_EXPECT_ERROR(invalid, "DLPack 2.0", from_dlpack<const int>(q, fixed));
  fixed->version = {1, 99};
  const view<const int> imported = from_dlpack<const int>(q, fixed);
  EXPECT_EQ(q.read(imported), (std::vector{1, 2}));
  KJ_EXPECT_ERROR(invalid, "use to_dlpack_versioned", to_dlpack(q, imported.subspan(1)));

  const buffer<int> memory{q, {1, 2}};
  DLManagedTensorVersioned* const open = to_dlpack_versioned(q, strided_view{memory, {2, 1}});
  EXPECT_EQ(open->flags, 0U);
  q.fill(from_dlpack<int, 2>(q, open).elements(), 5);
  EXPECT_EQ(q.read(memory), (std::vector{5, 5}));
}

TEST_F(dlpack, strides_that_are_never_used_may_be_anything_and_errors_use_words) {
  const buffer<int> memory{q, {1, 2, 3}};
  std::array<std::int64_t, 3> extents{1, 3, 1};
  std::array<std::int64_t, 3> strides{-7, 1, INT64_MAX};
  const DLDevice here{on_cuda() ? kDLCUDA : kDLCPU, q.get_device().ordinal()};
  DLManagedTensor tensor{
      {memory.data(), here, 3, {kDLInt, 32, 1}, extents.data(), strides.data(), 0}, {}, {}};
  EXPECT_EQ(q.read(from_dlpack<int>(q, &tensor)), (std::vector{1, 2, 3}));
  EXPECT_EQ((from_dlpack<int, 3>(q, &tensor).strides()), (std::array<std::int64_t, 3>{3, 1, 1}));
  tensor.dl_tensor.byte_offset = 2;
  KJ_EXPECT_ERROR(invalid, "it is misaligned", from_dlpack<int>(q, &tensor));
  extents = {2, 0, 1};
  EXPECT_TRUE(from_dlpack<int>(q, &tensor).empty());
  extents = {-2, 1, 1};
  KJ_EXPECT_ERROR(invalid, "must not be negative", from_dlpack<int, 3>(q, &tensor));

  KJ_EXPECT_ERROR(invalid, "are int32, but the view's are bfloat16", from_dlpack<bfloat16>(q, &tensor));
  tensor.dl_tensor.dtype = {10, 8, 4};
  KJ_EXPECT_ERROR(invalid, "vectors of 4 float8_e4m3fn, but the view's are bool",
                  from_dlpack<bool>(q, &tensor));
  tensor.dl_tensor = {nullptr, here, 0, {kDLInt, 32, 1}, nullptr, nullptr, 0};
  KJ_EXPECT_ERROR(invalid, "its data is null", from_dlpack<int>(q, &tensor));
  tensor.dl_tensor.ndim = 1;
  KJ_EXPECT_ERROR(invalid, "its shape is null", from_dlpack<int>(q, &tensor));
  tensor.dl_tensor.device = {kDLCUDA, 99};
  KJ_EXPECT_ERROR(invalid, "it is on cuda:99", from_dlpack<int>(q, &tensor));
  KJ_EXPECT_ERROR(invalid, "it is null", from_dlpack<int>(q, nullptr));
  q.wait();  // The views read `tensor` when they are given back.
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
