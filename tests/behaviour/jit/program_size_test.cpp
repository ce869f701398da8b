// Large programs work, from a thread with a small stack too, and one past a limit is refused.
#include <pthread.h>

#include <cstdint>
#include <numeric>

#include "tests/support/kernels.hpp"

namespace {

/// With a span, it fills the argument block.
struct largest {
  std::uint32_t values[8168];
};
KJ_STRUCT(largest, values)

}  // namespace

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using u32 = std::uint32_t;
using ints = std::vector<int>;

/// A thread that waits for the CPU's queue runs its kernels too.
void on_a_small_stack(detail::callback work, std::size_t stack_bytes = 512UL << 10) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto run = [](void* given) -> void* {
    EXPECT_NO_THROW((*static_cast<detail::callback*>(given))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

template <class T>
T squared_often(T x, int steps) {
  for (int k = 1; k <= steps; ++k) x = x * x + x + k;
  return x;
}

TEST(program_size, shared_values_are_computed_once) {
  const auto chain = [](item<1> /*i*/, span<u32> out, span<const u32> in) {
    out[0] = squared_often(in[0], 64);
  };
  EXPECT_EQ(output_of<u32>(1, range{1}, chain, upload<u32>({3}))[0], 1411372220U);
}

TEST(program_size, a_long_chain_needs_little_stack) {
  on_a_small_stack([] {
    const kernel only_traced{"long",
                             [](item<1> i, span<u32> out) { out[i] = squared_often(out[i], 30'000); }};
    EXPECT_EQ(run_once<u32>(1, [](span<u32> out) { out[0] = squared_often(out[0], 300); })[0],
              squared_often(0U, 300));
  });
}

TEST(program_size, calls_share_their_functions_table) {
  // A copy for each call would take 4 GB.
  const std::vector<u32> entries(250'000, 7);
  const function entry{[&](var<u32> at) { return constant_table(entries)[at]; }};
  const kernel calls{"calls", [&](item<1> i, span<u32> out) {
                       for (int call = 0; call < 4000; ++call) static_cast<void>(entry(out[i]));
                       out[i] = entry(249'999);
                     }};
  const buffer<u32> out = zeros<u32>(1);
  shared_queue().launch(calls, range{1}, out);
  EXPECT_EQ(shared_queue().read(out)[0], 7U);
}

TEST(program_size, news_of_a_difference_passes_down_a_long_delay_line) {
  constexpr int taps = 40;
  const auto delay = [](nd_item<1> it, span<int> out, var<int> steps) {
    std::vector<var<int>> values(taps);
    std::vector<ptr<int>> places(taps, out.data());
    private_array<int, 2> own;
    for (const auto step : loop(0, steps)) {
      for (int n = 1; n < taps; ++n) values[n - 1] = values[n], places[n - 1] = places[n];
      values.back() = it.get_local_id(0) * step;
      places.back() = own.data() + (step & 1);
      group_barrier(it.get_group());
    }
    *places.front() = values.front();
    out[it.get_local_id(0)] = own[1];
  };
  EXPECT_EQ(output_of<int>(70, nd_range{70, 70}, delay, taps + 3),
            tabulate(70, [](int id) { return 3 * id; }));
}

TEST(limits, values_that_outgrow_a_stack_live_across_a_barrier) {
  if (on_cuda()) GTEST_SKIP() << "a GPU has no stack to outgrow";
  // 64 lanes of 400 doubles are 200 KiB, and no sub-group has to make room for another.
  static constexpr int count = 400;
  const auto add_up = [](nd_item<1> it, span<double> out, span<const double> in, var<int> rounds) {
    const auto lane = it.get_sub_group().get_local_linear_id();
    std::vector<var<double>> held;
    held.reserve(count);
    for (int n = 0; n < count; ++n) held.push_back(in[64 * n + lane]);
    auto& sum = out[it.get_global_id(0)];
    for (const auto round : loop(0, rounds)) {
      group_barrier(it.get_group());
      sum = std::accumulate(held.begin(), held.end(), sum + round);
    }
  };
  const kernel holds{"holds", properties{sub_group_size<64>}, add_up};
  // Enough groups that the waiting thread gets some.
  constexpr int items = 64 * 2000;
  const buffer<double> in = upload(std::vector<double>(64UL * count, 1));
  const buffer<double> out = zeros<double>(items);
  const auto run = [&] {
    shared_queue().launch(holds, nd_range{items, 64}, out, in, 2);
    EXPECT_TRUE(shared_queue().read(out) == std::vector<double>(items, (2 * count) + 1));
  };
  on_a_small_stack(run, 160UL << 10);
}

void nest_branches(span<int> out, int depth) {
  $if (out[0] < depth) {
    out[1] += 1;
    if (depth > 1) nest_branches(out, depth - 1);
  }
}

/// Each is two blocks, and has a third inside.
void nest_loops(span<int> out, int depth) {
  $while (out[0] < 1) {
    out[1] += 1;
    depth > 1 ? nest_loops(out, depth - 1) : void(out[0] = 1);
  }
}

var<int> nest_choices(span<int> out, int depth) {
  return depth == 0 ? var<int>{0} : $cond(out[0] < depth, nest_choices(out, depth - 1) + 1, 0);
}

TEST(limits, the_deepest_nests_need_little_stack) {
  on_a_small_stack([] {
    EXPECT_EQ(run_once<int>(2, [](span<int> out) { nest_branches(out, 250); }), (ints{0, 250}));
    EXPECT_EQ(run_once<int>(2, [](span<int> out) { nest_loops(out, 125); }), (ints{1, 125}));
    EXPECT_EQ(run_once<int>(2, [](span<int> out) { out[1] = nest_choices(out, 250); }), (ints{0, 250}));
  });
}

TEST(limits, deeper_nests_are_refused) {
  const auto expect_refusal = [](void (*nest)(span<int>)) {
    KJ_EXPECT_ERROR(invalid, "nest more than 250 deep", run_once<int>(2, nest));
  };
  expect_refusal([](span<int> out) { nest_branches(out, 251); });
  expect_refusal([](span<int> out) { nest_loops(out, 126); });
  expect_refusal([](span<int> out) { out[1] = nest_choices(out, 251); });
  expect_refusal([](span<int> out) {
    const function inner{[](span<int> memory) { nest_branches(memory, 249); }};
    $if (out[0] > 0) inner(out);
  });
}

TEST(limits, a_trace_that_would_never_end_is_refused) {
  KJ_EXPECT_ERROR(invalid, "more than 8000000 nodes", run_once<u32>(1, [](span<u32> out) {
                    std::vector<function<void(span<u32>)>> doubling;
                    doubling.emplace_back([](span<u32> memory) { memory[0] += 1; });
                    for (;;)
                      doubling.emplace_back(
                          [inner = doubling.back()](span<u32> memory) { inner(memory), inner(memory); });
                    doubling.back()(out);
                  }));
}

TEST(limits, arguments_fill_their_block_and_no_more) {
  largest given{};
  std::iota(std::begin(given.values), std::end(given.values), 0);
  const auto look_up = [](item<1> i, span<u32> out, var<largest> table) { out[i] = table.values[8167 - i]; };
  EXPECT_EQ(output_of<u32>(2, range{2}, look_up, given), (std::vector<u32>{8167, 8166}));
  KJ_EXPECT_ERROR(invalid, "arguments take 32696 bytes, and the limit is 32692",
                  kernel{"too many", [](item<1>, span<u32>, var<largest>, var<char>) {}});
}

TEST(limits, private_arrays_and_tables_have_theirs) {
  const auto own = [](item<1> i, span<int> out, constant<int> bytes, var<int> last) {
    private_array<char> memory{bytes, uninitialized};
    memory[last] = 5;
    out[i] = memory[bytes - 1];
  };
  constexpr int most = 256 << 10;
  // A GPU would reserve that much for each of its threads.
  if (!on_cuda()) {
    EXPECT_EQ(output_of<int>(1, range{1}, own, most, most - 1), ints{5});
  }
  KJ_EXPECT_ERROR(invalid, "take 262145 bytes, and the limit is 262144",
                  output_of<int>(1, range{1}, own, most + 1, most));
  KJ_EXPECT_ERROR(invalid, "has 1048577 bytes, and the limit is 1048576", run_once<int>(1, [](span<int> out) {
                    out[0] = constant_table(std::vector<char>((1 << 20) + 1))[out[0]];
                  }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
