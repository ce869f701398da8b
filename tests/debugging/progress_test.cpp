// Planted bugs that would hang a device or let a collective go wrong, each beside the kernel that is right.
#include <atomic>
#include <chrono>
#include <thread>

#include "jit/checks/checks.hpp"
#include "jit/engine/engine.hpp"
#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST_F(checked, a_collective_in_a_ragged_loop) {
  for (const bool is_of_lanes : {true, false}) {
    const kernel k{"k", [&](nd_item<1> it, span<int> a, span<const int> count, var<bool> returns) {
                     const auto id = it.get_local_id(0);
                     for (const auto j : loop(id, count[0], 64)) {
                       if (is_of_lanes) BUG(a[j] = reduce_over_group(it.get_sub_group(), 1, plus{}));
                       if (!is_of_lanes) BUG(a[j] = reduce_over_group(it.get_group(), 1, plus{}));
                     }
                     $if (returns && id >= count[0] % 64) $return;
                     a[id] += 1;
                   }};
    const buffer<int> a = zeros(128);
    const auto run = [&](int count, bool returns) {
      q.launch(k, nd_range{64, 64}, a, buffer{q, std::vector{count}}, returns);
    };
    run(128, false);
    EXPECT_EQ(q.read(a)[127], is_of_lanes ? 32 : 64);
    if (is_of_lanes) {
      run(100, true);
      EXPECT_EQ(q.read(a)[99], 4);
    }
    run(100, false);
    EXPECT_TRUE(reports("", "that other items of its"));
    run(96, false);
    EXPECT_TRUE(is_of_lanes ? reports_nothing() : reports("", "barrier that other items of its work-group"));
  }
}

TEST_F(checked, items_that_wait_for_one_that_polls_give_up_with_it) {
  const kernel k{"k", [&](nd_item<1> it, span<int> flag) {
                   $if (it.get_local_id(0) == 0) BUG(flag[flag[0] + 1] = 1);
                   var<bool> is_set;
                   $while (!any_of_group(it.get_sub_group(), is_set)) {
                     $if (it.get_local_id(0) == 1) is_set = atomic_ref{flag[0]}.load() != 0;
                   }
                 }};
  q.launch(k, nd_range{32, 32}, zeros(1));
  EXPECT_TRUE(reports("out-of-bounds"));
}

TEST_F(checked, sub_groups_at_different_barriers) {
  const kernel k{"k", [&](nd_item<1> it, span<int> a, var<int> count) {
                   $if (it.get_local_id(0) < count) {
                     a[it.get_local_id(0)] = 1;
                     group_barrier(it.get_group());
                   } else {
                     group_barrier(it.get_group());
                     a[it.get_local_id(0)] = 2;
                   }
                 }};
  q.launch(k, nd_range{64, 64}, zeros(64), 64);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{64, 64}, zeros(64), 32);
  KJ_EXPECT_ERROR(device_fault, "barrier that other items of its work-group", q.wait());
}

TEST_F(checked, a_ptr_may_leave_its_view_but_not_its_allocation) {
  const kernel k{"k", [&](item<1>, ptr<int> p, var<int> index) { BUG(p[index] = 1); }};
  const view<int> inner = zeros(10).subspan(4, 2);
  for (const int index : {-4, 5}) q.launch(k, range{1}, inner, index);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{1}, inner, -5);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index -1, extent 10"));
  q.launch(k, range{1}, inner, 6);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 10, extent 10"));
}

TEST_F(checked_cpu, a_group_that_returns_before_a_collective_of_its_cluster) {
  const kernel k{"k", [&](nd_item<1> it, span<int> out, var<int> quitter) {
                   $if (it.get_group(0) == quitter) $return;
                   BUG(out[it.get_global_id(0)] = reduce_over_group(it.get_cluster_group(), 1, plus{}));
                 }};
  for (const int quitter : {-1, 2, 3}) {
    q.launch(k, nd_range{256, 64}, properties{cluster_size{2}}, zeros(256), quitter);
    EXPECT_TRUE(quitter < 0 ? reports_nothing()
                            : reports("work-group {" + std::to_string(quitter) +
                                      "} has returned before this collective"));
  }
}

TEST_F(checked_cpu, a_group_that_only_skips_one_is_not_said_to_have_returned) {
  const kernel k{"k", [&](nd_item<1> it) {
                   $if (it.get_group(0) != 1) BUG(group_barrier(it.get_cluster_group()));
                 }};
  q.launch(k, nd_range{128, 64}, properties{cluster_size{2}});
  EXPECT_TRUE(reports("work-group {1} has skipped this collective"));
}

TEST_F(checked_cpu, a_peer_that_may_finish_while_its_memory_is_read) {
  const kernel k{"k", [&](nd_item<1> it, span<int> out, var<bool> right) {
                   work_group_static<int> slot;
                   const auto cluster = it.get_cluster_group();
                   slot = 1;
                   group_barrier(cluster);
                   $if (it.get_group(0) == 0) BUG(out[0] = *cluster.map_to_peer(&slot, 1));
                   $if (right) group_barrier(cluster);
                 }};
  q.launch(k, nd_range{2, 1}, properties{cluster_size{2}}, zeros(1), true);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, nd_range{2, 1}, properties{cluster_size{2}}, zeros(1), false);
  EXPECT_TRUE(reports("read of the memory of work-group {1}, which may have finished"));
}

TEST_F(checked_cpu, a_spin_on_what_a_later_item_writes) {
  const kernel local{"local", [&](nd_item<1> it, var<bool> right) {
                       work_group_static<int[1]> flag;
                       const auto id = it.get_local_id(0);
                       $if (id == 0) flag[0] = 0;
                       group_barrier(it.get_group());
                       $if (id == 63 && right) atomic_ref{flag[0]}.store(1);
                       group_barrier(it.get_group());
                       $if (id == 0) BUG($while (atomic_ref{flag[0]}.load() == 0){});
                       $if (id == 63) atomic_ref{flag[0]}.store(1);
                     }};
  q.launch(local, nd_range{128, 64}, true);
  EXPECT_TRUE(reports_nothing());
  q.launch(local, nd_range{128, 64}, false);
  EXPECT_TRUE(reports("this spin on work-group memory can never end on the CPU"));

  const kernel global{"global", [&](nd_item<1> it, span<int> done, var<int> step) {
                        const auto other = it.get_group(0) + step;
                        $if (other >= 0 && other < done.size())
                          BUG($while (atomic_ref{done[other]}.fetch_or(0) == 0){});
                        atomic_ref{done[it.get_group(0)]}.store(1);
                      }};
  q.launch(global, nd_range{2000, 1}, zeros(2000), -1);
  EXPECT_TRUE(reports_nothing());
  q.launch(global, nd_range{2000, 1}, zeros(2000), 1);
  EXPECT_TRUE(reports("this spin on index ", "can never end on the CPU"));
}

TEST_F(checked_cpu, spinners_that_take_and_put_back_an_empty_count) {
  const kernel k{"k", [&](nd_item<1>, span<int> count) {
                   BUG($while (atomic_ref{count[0]}.fetch_sub(1) <= 0) atomic_ref{count[0]}.fetch_add(1));
                 }};
  q.launch(k, nd_range{16, 4}, zeros(1));
  EXPECT_TRUE(reports("this spin on index 0", "a group's items take turns only at barriers"));
}

TEST_F(checked_cpu, a_lock_that_was_never_initialised) {
  const kernel k{"k", [&](nd_item<1>) {
                   work_group_static<int[1]> lock;
                   BUG($while (atomic_ref{lock[0]}.exchange(1) != 0){});
                 }};
  support::settings configuration = jit::read_settings();
  configuration.compile.checks = jit::checks::unwritten;
  for (const queue& each : {q, queue{open_device(configuration)}}) {
    q = each;
    q.launch(k, nd_range{4, 4});
    EXPECT_TRUE(reports("atomic", "unwritten work-group memory"));
  }
}

TEST_F(checked_cpu, a_long_spin_that_can_end_is_left_alone) {
  const kernel k{"k", [&](item<1>, span<int> flag) {
                   $while (atomic_ref{flag[0]}.load() == 0) {
                   }
                 }};
  const pinned_buffer<int> flag{q, 1};
  flag[0] = 0;
  q.launch(k, range{1}, flag);
  const std::jthread setter{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{600});
    std::atomic_ref{flag[0]} = 1;
  }};
  EXPECT_TRUE(reports_nothing());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
