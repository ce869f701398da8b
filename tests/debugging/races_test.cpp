// Planted bugs between items, each beside the kernel that does it right.
#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using enum memory_order;

TEST_F(checked_cpu, a_missing_barrier_names_both_lines_and_both_items) {
  const kernel k{"reverse", [&](nd_item<1> it, span<int> out, var<bool> right) {
                   work_group_static<int[64]> tile;
                   const auto id = it.get_local_id(0);
                   BUG(tile[id] = id);
                   $if (right) group_barrier(it.get_group());
                   RIVAL(out[it.get_global_id(0)] = tile[63 - id]);
                 }};
  q.launch(k, nd_range{128, 64}, zeros(128), true);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{64, 64}, zeros(64), false);
  EXPECT_TRUE(reports_race("work-group memory", " by work-item {"));
}

TEST_F(checked_cpu, a_tile_that_is_refilled_while_it_is_read) {
  const kernel k{"k", [&](nd_item<2> it, span<int> out, var<int> steps, var<bool> right) {
                   work_group_static<int[5][7]> tile;
                   var<int> sum;
                   for (const auto step : loop(0, steps)) {
                     BUG(tile[it.get_local_id(0)][it.get_local_id(1)] = step);
                     group_barrier(it.get_group());
                     RIVAL(sum += tile[4 - it.get_local_id(0)][0]);
                     $if (right) group_barrier(it.get_group());
                   }
                   out[it.get_global_linear_id()] = sum;
                 }};
  q.launch(k, nd_range{{10, 7}, {5, 7}}, zeros(70), 100, true);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{{5, 7}, {5, 7}}, zeros(35), 2, false);
  EXPECT_TRUE(reports_race("work-group memory"));
}

TEST_F(checked_cpu, lanes_need_a_barrier_and_theirs_orders_no_other_sub_group) {
  const kernel k{"k", [&](nd_item<1> it, span<int> out, var<bool> waits, var<int> partner) {
                   work_group_static<int[64]> tile;
                   const auto id = it.get_local_id(0);
                   BUG(tile[id] = id);
                   $if (waits) group_barrier(it.get_sub_group());
                   RIVAL(out[id] = tile[id ^ partner]);
                 }};
  q.launch(k, nd_range{64, 64}, zeros(64), true, 1);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{64, 64}, zeros(64), false, 1);
  EXPECT_TRUE(reports_race("work-group memory", "by work-item {1}"));
  q.launch(k, nd_range{64, 64}, zeros(64), true, 32);
  EXPECT_TRUE(reports_race("work-group memory"));
}

TEST_F(checked_cpu, a_sum_without_atomics) {
  const kernel k{"k", [&](item<1> i, span<int> total) { BUG(total[2] += cast<int>(i)); }};
  q.launch(k, range{8}, zeros(4));
  EXPECT_TRUE(
      reports("data race on index 2 of argument 1: nothing orders this write and the read at " + planted));
}

TEST_F(checked_cpu, a_tree_sum_that_trusts_its_last_sub_group) {
  const kernel k{"k", [&](nd_item<1> it, var<int> last_barrier) {
                   work_group_static<int[128]> sums;
                   const auto id = it.get_local_id(0);
                   sums[id] = 1;
                   for (int half = 64; half > 0; half /= 2) {
                     $if (half >= last_barrier) group_barrier(it.get_group());
                     $if (id < half) BUG(sums[id] += sums[id + half]);
                   }
                 }};
  q.launch(k, nd_range{256, 128}, 1);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{128, 128}, 16);
  EXPECT_TRUE(
      reports("data race on work-group memory", "this read and the write at " + planted, "by work-item {8}"));
}

TEST_F(checked_cpu, a_stencil_in_place) {
  const kernel k{"k", [&](item<1> i, span<int> to, span<const int> from) {
                   var<int> next;
                   RIVAL(next = from[i + 1]);
                   BUG(to[i] = next);
                 }};
  const buffer<int> memory = zeros(100'001);
  q.launch(k, range{100'000}, zeros(100'000), memory);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{100'000}, memory, memory);
  EXPECT_TRUE(reports_race("index ", "of argument 1, which is index "));
}

TEST_F(checked_cpu, neighbouring_bytes_are_apart) {
  const kernel k{"k",
                 [&](item<1> i, span<std::uint8_t> bytes, var<int> count) { BUG(bytes[i % count] = 1); }};
  const buffer<std::uint8_t> bytes{q, 64};
  q.launch(k, range{64}, bytes, 64);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{64}, bytes, 63);
  EXPECT_TRUE(reports("data race on index 0 of argument 1", "work-item {63}: ", "by work-item {0}"));
}

TEST_F(checked_cpu, only_the_root_barrier_orders_all_groups) {
  const kernel k{"k", [&](nd_item<1> it, span<int> a, span<int> out, var<bool> right) {
                   const auto id = it.get_global_id(0);
                   BUG(a[id] = 1);
                   $if (right) {
                     group_barrier(it.get_root_group());
                   } else {
                     group_barrier(it.get_group());
                   }
                   RIVAL(out[id] = a[(id + 32) % 128]);
                 }};
  q.launch(k, nd_range{128, 32}, properties{use_root_sync}, zeros(128), zeros(128), true);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{128, 32}, properties{use_root_sync}, zeros(128), zeros(128), false);
  EXPECT_TRUE(reports_race("index ", "in another work-group"));
}

TEST_F(checked_cpu, a_peers_memory_needs_the_clusters_barrier) {
  const kernel k{"k", [&](nd_item<1> it, span<int> out, var<bool> right) {
                   work_group_static<int> slot;
                   const auto cluster = it.get_cluster_group();
                   BUG(slot = 1);
                   $if (right) group_barrier(cluster);
                   const auto peer = cluster.map_to_peer(&slot, 1 - cluster.get_group_linear_id());
                   RIVAL(out[it.get_global_id(0)] = *peer);
                   group_barrier(cluster);
                 }};
  q.launch(k, nd_range{8, 1}, properties{cluster_size{2}}, zeros(8), true);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{2, 1}, properties{cluster_size{2}}, zeros(2), false);
  EXPECT_TRUE(reports_race("work-group memory", "in another work-group"));
}

TEST_F(checked_cpu, a_counter_that_is_cleared_among_its_atomics) {
  const kernel k{"k", [&](nd_item<1> it, var<bool> right) {
                   work_group_static<int[1]> count;
                   $if (it.get_local_id(0) == 0) BUG(count[0] = 0);
                   $if (right) group_barrier(it.get_group());
                   RIVAL(atomic_ref{count[0]}.fetch_add(1));
                 }};
  q.launch(k, nd_range{128, 64}, true);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{64, 64}, false);
  EXPECT_TRUE(reports_race("work-group memory", "this atomic and the write"));
}

TEST_F(checked_cpu, atomics_of_too_narrow_a_scope) {
  const kernel k{"k", [&](nd_item<1>, span<int> a) {
                   BUG(atomic_ref{a[0]}.fetch_add(1, relaxed, memory_scope::work_group));
                 }};
  q.launch(k, nd_range{64, 64}, zeros(1));
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{256, 64}, zeros(1));
  EXPECT_TRUE(reports("data race on index 0 of argument 1", "atomic of work-group scope"));
}

struct handover {
  memory_order fence_before, ticket, fence_after;
  memory_scope scope;
  bool is_right;
};

TEST_F(checked_cpu, the_last_group_sees_what_was_released_and_acquired) {
  constexpr memory_scope all = memory_scope::device;
  for (const handover how : {handover{relaxed, acq_rel, relaxed, all, true},
                             {release, relaxed, acquire, all, true},
                             {relaxed, release, relaxed, all, false},
                             {relaxed, acquire, relaxed, all, false},
                             {release, relaxed, acquire, memory_scope::work_group, false}}) {
    const kernel k{"k", [&](nd_item<1> it, span<int> parts, span<int> tickets, span<int> out) {
                     work_group_static<int> is_last;
                     const auto id = it.get_local_id(0);
                     $if (id == 5) BUG(parts[it.get_group(0)] = 1);
                     group_barrier(it.get_group());
                     $if (id == 0) {
                       atomic_fence(how.fence_before, how.scope);
                       is_last = atomic_ref{tickets[0]}.fetch_add(1, how.ticket) == 39;
                       atomic_fence(how.fence_after, how.scope);
                     }
                     group_barrier(it.get_group());
                     $if (is_last == 0) $return;
                     RIVAL(out[id] = parts[id]);
                     if (how.is_right) {
                       $if (id == 0) tickets[0] = 0;
                     }
                   }};
    q.launch(k, nd_range{1600, 40}, zeros(40), zeros(1), zeros(40));
    EXPECT_TRUE(how.is_right ? reports_nothing() : reports_race("index ", "in another work-group"));
  }
}

TEST_F(checked_cpu, a_lock_covers_what_is_inside_it) {
  const kernel k{"k", [&](nd_item<1>, span<int> lock, span<int> total, var<bool> right) {
                   $while (atomic_ref{lock[0]}.exchange(1, acquire) != 0) {
                   }
                   $if (right) total[0] += 1;
                   atomic_ref{lock[0]}.store(0, release);
                   $if (!right) BUG(total[0] += 1);
                 }};
  const buffer<int> total = zeros(1);
  q.launch(k, nd_range{500, 1}, zeros(1), total, true);
  EXPECT_EQ(q.read(total)[0], 500);
  q.launch(k, nd_range{500, 1}, zeros(1), total, false);
  EXPECT_TRUE(reports("data race on index 0 of argument 2"));
}

TEST_F(checked_cpu, unwritten_memory_even_if_the_group_before_wrote_it) {
  const kernel k{"k", [&](nd_item<1> it, span<int> out, local_span<int> tile, var<int> count) {
                   const auto id = it.get_local_id(0);
                   // The value that marks unwritten memory is one like any other.
                   $if (it.get_global_id(0) < count) tile[id] = static_cast<int>(0xB7B7B7B7);
                   group_barrier(it.get_group());
                   BUG(out[it.get_global_id(0)] = tile[31 - id]);
                 }};
  q.launch(k, nd_range{320, 32}, zeros(320), local_count{32}, 320);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{320, 32}, zeros(320), local_count{32}, 319);
  EXPECT_TRUE(reports("read of unwritten work-group memory", "work-item {288}"));
}

TEST_F(checked_cpu, unwritten_memory_is_blamed_before_what_it_causes) {
  const kernel index{"index", [&](nd_item<1>, span<int> out) {
                       work_group_static<int[2]> places;
                       var<int> place;
                       BUG(place = places[1]);
                       out[place] = 1;
                     }};
  q.launch(index, nd_range{1, 1}, zeros(1));
  EXPECT_TRUE(reports("read of unwritten work-group memory"));

  const kernel bins{"bins", [&](nd_item<1>) {
                      work_group_static<int[2]> counts;
                      BUG(atomic_ref{counts[0]}.fetch_add(1));
                    }};
  q.launch(bins, nd_range{32, 32});
  EXPECT_TRUE(reports("atomic of unwritten work-group memory"));
}

TEST_F(checked_cpu, collectives_that_part_of_a_group_misses) {
  const auto expect = [&](std::string_view problem, auto collective) {
    const kernel k{"k", [&](nd_item<1> it, span<int> out, var<int> count, var<bool> returns) {
                     const auto id = it.get_local_id(0);
                     $if (id < count) {
                       collective(it, out[id]);
                     } else {
                       $if (returns) $return;
                     }
                     out[id] += 1;
                   }};
    q.launch(k, nd_range{40, 40}, zeros(40), 40, false);
    q.launch(k, nd_range{40, 40}, zeros(40), 39, true);
    EXPECT_TRUE(reports_nothing());
    q.launch(k, nd_range{40, 40}, zeros(40), 39, false);
    EXPECT_TRUE(reports(problem, "work-item {39}"));
  };
  expect("skipped a barrier that other items of its work-group reached",
         [&](nd_item<1> it, var<int>& /*x*/) { BUG(group_barrier(it.get_group())); });
  expect("skipped a barrier that other items of its sub-group reached",
         [&](nd_item<1> it, var<int>& /*x*/) { BUG(group_barrier(it.get_sub_group())); });
  expect("skipped a shuffle or vote",
         [&](nd_item<1> it, var<int>& x) { BUG(x = permute_group_by_xor(it.get_sub_group(), x, 1)); });
  expect("skipped a shuffle or vote",
         [&](nd_item<1> it, var<int>& x) { BUG(x = any_of_group(it.get_sub_group(), x == 0)); });
}

TEST_F(checked_cpu, a_false_promise_about_the_launch_before) {
  const kernel first{"first", [&](item<1> i, span<int> a, span<int> b) { RIVAL(a[2 * i] = b[2 * i]); }};
  const kernel second{"second", [&](item<1> i, span<int> a, var<int> odd, var<bool> waits) {
                        $if (waits) wait_for_predecessor();
                        BUG(a[(2 * i) + odd] += 1);
                        wait_for_predecessor();
                      }};
  const buffer<int> written = zeros(64);
  const buffer<int> read = zeros(64);
  const auto run = [&](const buffer<int>& memory, int odd, bool waits) {
    q.launch(first, range{32}, written, read);
    q.launch(second, range{32}, properties{opportunistic_queue_serialize}, memory, odd, waits);
  };
  run(written, 1, false);
  run(written, 0, true);
  EXPECT_TRUE(reports_nothing());
  run(written, 0, false);
  EXPECT_TRUE(reports("false opportunistic_queue_serialize: this read of index 0 of argument 1",
                      "the write at " + rival, "\"first\""));
  q.batch([&] { run(read, 0, false); });
  EXPECT_TRUE(reports("false opportunistic_queue_serialize: this write", "the read at " + rival));

  q.launch(first, range{32}, written, read);
  q.wait();
  q.launch(second, range{32}, properties{opportunistic_queue_serialize}, written, 0, false);
  EXPECT_TRUE(reports_nothing());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
