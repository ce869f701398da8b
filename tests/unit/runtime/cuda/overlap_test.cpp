// How far a launch may run ahead where addresses do not tell the whole story, and which launches are refused.
#include <kerjit/kerjit.hpp>

#include <algorithm>

#include "dsl/ir/print_log.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using flag_kernel = kernel<void(item<1>, span<int>)>;
using enum memory_order;

class cuda_overlap : public testing::Test {
 protected:
  const recorded_launch& touch() {
    q.launch(plain, range{1}, memory.subspan(next += 2, 1));
    return last();
  }
  const recorded_launch& last() { return driver.launches.back(); }

  recording_driver driver;
  queue q{driver.gpu()};
  buffer<int> memory{q, 1 << 16};
  buffer<int> flag{q, 1};
  int next = 0;
  flag_kernel plain{"plain", [](item<1>, span<int> a) { a[0] = 1; }};
};

TEST_F(cuda_overlap, a_signal_follows_all_earlier_work_and_a_listener_holds_back_all_later) {
  struct example {
    std::function<void(span<int>)> body;
    bool waits;
    bool holds_back;
  };
  const std::vector<example> examples{
      {[](span<int> f) { atomic_ref{f[0]}.store(1, release); }, true, false},
      {[](span<int> f) { atomic_ref{f[0]}.fetch_add(1); }, true, false},
      {[](span<int>) { atomic_fence(release); }, true, false},
      {[](span<int> f) { f[1] = atomic_ref{f[0]}.load(); }, true, true},
      {[](span<int>) { atomic_fence(acquire); }, true, true},
      {[](span<int>) { ptx("membar.sys;", outputs{}, inputs{}); }, true, true},
      {[](span<int> f) { f[1] = atomic_ref{f[0]}.exchange(1, acq_rel, memory_scope::work_group); }, false,
       false}};
  const buffer<int> pair{q, 2};
  for (const example& each : examples) {
    SCOPED_TRACE(&each - examples.data());
    const flag_kernel k{"k", [&](item<1>, span<int> f) { each.body(f); }};
    q.wait();
    touch();
    q.launch(k, range{1}, pair);
    EXPECT_TRUE(last().overlaps);
    EXPECT_EQ(last().values.wait_mask != 0, each.waits);
    EXPECT_EQ(touch().overlaps, !each.holds_back);
    EXPECT_EQ(touch().values.wait_mask, 0U);
  }
}

TEST_F(cuda_overlap, a_launch_with_pinned_memory_is_a_full_ordering_point) {
  const kernel move{"move", [](item<1>, span<int> to, span<const int> from) { to[0] = from[0]; }};
  const pinned_buffer<int> pinned{q, 64};
  touch();
  q.launch(move, range{1}, pinned.subspan(0, 1), pinned.subspan(32, 1));
  EXPECT_FALSE(last().overlaps);
  EXPECT_FALSE(touch().overlaps);
  q.launch(move, range{1}, view{flag.data(), 1}, view{memory.data() + 64, 1});
  EXPECT_TRUE(last().overlaps);
  q.launch(move, range{1}, view{pinned.data(), 1}, flag);
  EXPECT_FALSE(last().overlaps);
}

TEST_F(cuda_overlap, a_reversed_view_has_the_hazards_of_the_memory_below_its_first_element) {
  const kernel clear{"clear", [](item<1> i, mdspan<int, 1> m) { m[i] = 0; }};
  for (const int earlier : {7, 8, 15, 16}) {
    q.wait();
    q.launch(plain, range{1}, memory.subspan(earlier, 1));
    q.launch(clear, range{8}, memory.slice(between{15, 7, -1}));
    EXPECT_EQ(last().values.wait_mask != 0, earlier == 8 || earlier == 15) << earlier;
  }
}

TEST_F(cuda_overlap, a_fence_comes_after_a_wait) {
  const jit::target sm_90 = jit::target::cuda(90);
  const ir::function f = jit::lower(canonical_of([](item<1>) { atomic_fence(); }), {}, sm_90, {});
  const auto first = [&](ir::opcode op) {
    return std::ranges::find(f.instructions, op, &ir::instruction::op);
  };
  EXPECT_LT(first(ir::opcode::wait_for_predecessor), first(ir::opcode::fence));
}

TEST_F(cuda_overlap, a_promise_frees_a_signal_from_the_launch_before_alone) {
  const flag_kernel count{"count", [](item<1>, span<int> f) { $assert(atomic_ref{f[0]}.fetch_add(1) >= 0); }};
  const properties promise{opportunistic_queue_serialize};
  q.launch(count, range{1}, flag);
  q.launch(count, range{1}, promise, flag);
  EXPECT_TRUE(last().overlaps);
  EXPECT_EQ(last().values.wait_mask, 0U);
  q.launch(plain, range{1}, promise, memory);
  EXPECT_FALSE(last().overlaps);
}

TEST_F(cuda_overlap, a_signal_does_not_run_beside_other_launches_in_a_graph) {
  const flag_kernel raise{"raise", [](item<1>, span<int> f) { atomic_ref{f[0]}.store(1); }};
  const graph g = q.record([&] {
    for (int n = 0; n < 20; ++n) q.launch(plain, range{1}, memory.subspan(2 * n, 1));
    q.launch(raise, range{1}, flag);
  });
  const auto joins = [](const recorded_edge& edge) { return edge.to == 20 && !edge.programmatic; };
  EXPECT_EQ(std::ranges::count_if(driver.edges, joins), 8);
}

TEST_F(cuda_overlap, a_batch_builds_no_graph_while_a_kernel_may_be_spinning_on_shared_memory) {
  const flag_kernel gate{"gate", [](item<1>, span<int> f) {
                           $while (atomic_ref{f[0]}.load() == 0) {
                           }
                         }};
  queue other{driver.gpu()};
  const auto graphs_after_batches = [&](int length) {
    for (int round = 0; round < 3; ++round) {
      q.batch([&] {
        for (int n = 0; n < length; ++n) q.launch(plain, range{1}, memory);
      });
    }
    return driver.calls["cuGraphInstantiateWithFlags"];
  };
  const pinned_buffer<int> pinned{other, 1};
  driver.is_busy = true;
  q.launch(gate, range{1}, flag);
  EXPECT_EQ(graphs_after_batches(2), 1);
  other.launch(gate, range{1}, pinned);
  EXPECT_EQ(graphs_after_batches(3), 1);
  driver.is_busy = false;
  EXPECT_EQ(graphs_after_batches(3), 2);
}

TEST_F(cuda_overlap, scans_and_reductions_synchronise_only_with_themselves) {
  for (const int count : {1000, 1 << 20}) {
    const buffer<float> x{q, count};
    const buffer<float> y{q, count};
    for (int round = 0; round < 2; ++round) {
      driver.launches.clear();
      touch();
      q.inclusive_scan(y, x, plus{});
      q.reduce_into(y.subspan(0, 1), x, plus{});
      touch();
    }
    EXPECT_EQ(std::ranges::count(driver.launches, true, &recorded_launch::overlaps), 4) << count;
    for (const recorded_launch& each : driver.launches) EXPECT_NE(each.values.release_early, 0) << count;
    EXPECT_EQ(driver.launches[1].values.wait_mask & ir::unknown_memory_wait_bit, 0U);
    EXPECT_EQ(last().values.wait_mask, 0U);
  }
}

TEST_F(cuda_overlap, a_ptr_has_hazards_with_its_whole_allocation_and_no_other) {
  const kernel raw{"raw", [](item<1>, ptr<int> p) { p[-1] = 0; }};
  const buffer<int> other{q, 8};
  touch();
  q.launch(raw, range{1}, other.subspan(4, 1));
  EXPECT_EQ(last().values.wait_mask, 0U);
  q.launch(raw, range{1}, memory.subspan(1000, 1));
  EXPECT_EQ(last().values.wait_mask, ir::wait_bit(0));
  q.launch(raw, range{1}, view{flag.data(), 1});
  EXPECT_EQ(last().values.wait_mask, ir::wait_bit(0));
}

TEST_F(cuda_overlap, only_a_brief_launch_lets_the_next_start_early) {
  const kernel counted{"counted", [](nd_item<1> it, span<int> a, var<int> n) {
                         var<int> sum;
                         for (const auto j : loop(it.get_local_id(0), n, 32)) sum += a[j];
                         a[0] = reduce_over_group(it.get_group(), sum, plus{});
                       }};
  const auto releases = [&](int n) {
    q.launch(counted, nd_range{32, 32}, memory, n);
    return last().values.release_early != 0;
  };
  EXPECT_TRUE(releases(512));
  EXPECT_FALSE(releases(1 << 16));
  EXPECT_FALSE(releases(-1));

  const auto is_brief = [](const std::function<void(var<int>&)>& body) {
    const auto k = [&](item<1>, span<int> a) {
      var<int> x = a[0];
      body(x);
      a[0] = x;
    };
    return jit::lower(canonical_of(k), {}, jit::target::cuda(90), {}).metadata.brevity.limit != 0;
  };
  const auto squaring = [](int first, int end, int step) {
    return [=](var<int>& x) {
      for (const auto n : loop(first, end, step)) x = (x * x) + n;
    };
  };
  EXPECT_TRUE(is_brief(squaring(0, 500, 1)));
  EXPECT_TRUE(is_brief(squaring(500, 0, -1)));
  EXPECT_FALSE(is_brief(squaring(0, 1'000'000, 1)));
  EXPECT_TRUE(is_brief([](var<int>& x) {
    $for (var<int> n = 1 << 20, n > 0, n /= 2) x *= x + n;
  }));
  EXPECT_FALSE(is_brief([](var<int>& x) {
    $while (x != 1) x = where(x % 2 == 0, x / 2, (3 * x) + 1);
  }));
  EXPECT_FALSE(is_brief([](var<int>&) { ptx("nanosleep.u32 1000000;", outputs{}, inputs{}); }));
}

TEST_F(cuda_overlap, the_next_wait_writes_the_printed_lines_and_counts_the_lost_ones) {
  const kernel k{"k", [](item<1> i) { print("{:+4}% {:.1f}\n", i, 0.0); }};
  q.launch(k, range{1});
  auto& record = *reinterpret_cast<ir::queue_record*>(last().values.fault_record);
  auto& log = *reinterpret_cast<ir::print_log*>(record.print_log);
  const ir::print_log::heading heading{0, 2, last().values.kernel_token};
  log.freed = log.placed = ir::print_log::capacity - 1;
  for (const auto word :
       {std::bit_cast<std::uint64_t>(heading), std::uint64_t{7}, std::bit_cast<std::uint64_t>(2.5)})
    log.ring.at(log.placed++ % ir::print_log::capacity) = word;
  record.lost_lines = 12;
  testing::internal::CaptureStdout();
  KJ_EXPECT_ERROR(device_fault, "print lost 12 lines", q.wait());
  EXPECT_NO_THROW(q.wait());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "  +7% 2.5\n");
  EXPECT_EQ(log.freed, log.placed);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
