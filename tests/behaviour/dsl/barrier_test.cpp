// Barriers, the state that items keep across them, and partial sub-groups.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class group_barriers : public testing::Test {
 protected:
  /// Launches groups of `size` with `outputs` zeroed ints as the first argument, and gives those back.
  template <class Kernel>
  std::vector<int> run(const Kernel& k, int groups, int size, int outputs, const auto&... arguments) {
    const buffer<int> out{q, std::vector<int>(outputs)};
    q.launch(k, nd_range{groups * size, size}, out, arguments...);
    return q.read(out);
  }

  template <std::uint32_t Width>
  void expect_partial_sub_groups() {
    if (std::ranges::count(q.get_device().sub_group_sizes(), Width) == 0) return;
    const kernel count{"count", properties{sub_group_size<Width>}, [](nd_item<1> it, span<int> out) {
                         const sub_group lanes = it.get_sub_group();
                         const auto id = it.get_local_id(0);
                         out[4 * id] = lanes.get_local_linear_range();
                         out[4 * id + 1] = reduce_over_group(lanes, var<int>{1}, plus{});
                         out[4 * id + 2] = cast<int>(popcount(group_ballot(lanes, !(id < 0))));
                         out[4 * id + 3] = reduce_over_group(it.get_group(), id + 5, minimum{});
                       }};
    constexpr int width = Width;
    for (const int items : {40, 41}) {
      std::vector<int> expected;
      for (int id = 0; id < items; ++id) {
        const int size = std::min(width, items - (id / width * width));
        expected.insert(expected.end(), {size, size, size, 5});
      }
      EXPECT_EQ(run(count, 1, items, 4 * items), expected) << "sub-groups of " << Width;
    }
  }

  queue q = shared_queue();
};

TEST_F(group_barriers, collectives_cover_exactly_the_items_that_exist) {
  expect_partial_sub_groups<8>();
  expect_partial_sub_groups<16>();
  expect_partial_sub_groups<32>();
  expect_partial_sub_groups<64>();
}

TEST_F(group_barriers, an_arm_that_returns_may_skip_the_other_arms_barrier) {
  const kernel reverse{"reverse", [](nd_item<1> it, span<int> out, var<int> items) {
                         work_group_static<int[64]> ids;
                         const auto id = it.get_local_id(0);
                         $if (id < items) {
                           ids[id] = id;
                           group_barrier(it.get_group());
                           out[id] = ids[items - 1 - id];
                         } else {
                           $return;
                         }
                         out[id] += 10;
                       }};
  EXPECT_EQ(run(reverse, 1, 64, 4, 3), (std::vector{12, 11, 10, 0}));
}

TEST_F(group_barriers, one_that_data_makes_an_item_skip_is_a_fault_on_the_cpu) {
  if (on_cuda()) GTEST_SKIP() << "only the CPU sees it unasked";
  const kernel rounds{"rounds", [](nd_item<1> it, span<int> out, span<const int> counts) {
                        for (const auto round : loop(0, counts[it.get_global_id(0)])) {
                          group_barrier(it.get_group());
                          out[it.get_global_id(0)] += round;
                        }
                      }};
  std::vector<int> counts(128, 4);
  counts[101] = 3;
  EXPECT_TRUE(fails_with(errc::device_fault, {"rounds", "101", "skipped a barrier"},
                         [&] { run(rounds, 2, 64, 128, buffer<int>{q, counts}); }));
  counts[101] = 4;
  EXPECT_EQ(run(rounds, 2, 64, 128, buffer<int>{q, counts}), std::vector<int>(128, 6));
}

TEST_F(group_barriers, returned_items_and_groups_do_not_count) {
  const kernel count{"count", [](nd_item<1> it, span<int> out, var<int> items) {
                       $if (it.get_group(0) == 3) $return;
                       $if (it.get_local_id(0) >= items) $return;
                       group_barrier(it.get_group());
                       ++atomic_ref{out[0]};
                     }};
  EXPECT_EQ(run(count, 1, 64, 1, 50), std::vector{50});
  EXPECT_EQ(run(count, 4, 64, 1, 64), std::vector{192});
  const kernel even{"even", [](nd_item<1> it, span<int> /*out*/) {
                      $if (it.get_local_id(0) % 2 == 0) group_barrier(it.get_group());
                    }};
  KJ_EXPECT_ERROR(kernel_not_supported, "only part of a group reaches the barrier", run(even, 1, 64, 1));
}

TEST_F(group_barriers, collectives_leave_out_items_that_return_in_the_other_arm) {
  const kernel sums{"sums", [](nd_item<1> it, span<int> out, var<int> first) {
                      const auto id = it.get_local_id(0);
                      $if (id >= first && id < 90) {
                        out[id] = 1'000'000 * reduce_over_group(it.get_sub_group(), var{1}, plus{});
                        out[id] += 1000 * reduce_over_group(it.get_group(), id, minimum{});
                        out[id] += inclusive_scan_over_group(it.get_group(), var{1}, plus{});
                      } else {
                        $return;
                      }
                    }};
  std::vector<int> expected(128);
  for (int id = 35; id < 90; ++id) expected[id] = (id < 64 ? 29'000'000 : 26'000'000) + 35'000 + (id - 34);
  EXPECT_EQ(run(sums, 1, 128, 128, 35), expected);
}

TEST_F(group_barriers, a_lane_that_is_absent_or_has_returned_gives_each_item_its_own_value) {
  const kernel shuffles{"shuffles", [](nd_item<1> it, span<int> out) {
                          const sub_group lanes = it.get_sub_group();
                          const auto id = it.get_local_id(0);
                          out[id] = 100 * shift_group_left(lanes, id, 3) + select_from_group(lanes, id, 20);
                          $if (id % 4 == 1) $return;
                          out[id] = 100 * out[id] + permute_group_by_xor(lanes, id, 1);
                        }};
  std::vector<int> expected(40);
  for (int id = 0; id < 40; ++id) {
    expected[id] = (100 * (id + 3 < (id < 32 ? 32 : 40) ? id + 3 : id)) + (id < 32 ? 20 : id);
    if (id % 4 != 1) expected[id] = (100 * expected[id]) + (id % 4 == 0 ? id : id ^ 1);
  }
  EXPECT_EQ(run(shuffles, 1, 40, 40), expected);
}

TEST_F(group_barriers, an_exchange_that_part_of_a_sub_group_skips_is_a_fault_on_the_cpu) {
  if (on_cuda()) GTEST_SKIP() << "only the CPU sees it unasked";
  const kernel sums{"sums", [](nd_item<1> it, span<int> out, var<int> items) {
                      const auto id = it.get_local_id(0);
                      $if (id < items) out[id] = reduce_over_group(it.get_sub_group(), id, maximum{});
                    }};
  EXPECT_TRUE(fails_with(errc::device_fault, {"sums", "sub-group"}, [&] { run(sums, 1, 64, 64, 50); }));
  EXPECT_EQ(run(sums, 1, 64, 32, 32), std::vector<int>(32, 31));
}

TEST_F(group_barriers, hold_in_nested_loops_that_break_and_continue) {
  const auto stepped = [](auto own, auto next, auto a, auto b) { return (own * 3 + next + a * b) % 1009; };
  const kernel rounds{"rounds", [&](nd_item<1> it, span<int> out, var<int> outer) {
                        work_group_static<int[70]> ring;
                        const auto id = it.get_local_id(0);
                        var<int> own = id;
                        for (const auto a : loop(0, outer)) {
                          const this_loop rows;
                          $for (var<int> b = 0, true, ++b) {
                            ring[id] = own;
                            group_barrier(it.get_group());
                            const auto first = ring[0];
                            own = stepped(own, ring[(id + 1) % 70], a, b);
                            group_barrier(it.get_group());
                            $if (first % 3 == 0) rows.continue_loop();
                            $if (b == a) $break;
                          }
                          own += 1;
                        }
                        out[id] = own;
                      }};
  std::vector<int> ring(70);
  std::iota(ring.begin(), ring.end(), 0);
  for (int a = 0; a < 9; ++a) {
    for (int b = 0; b <= a; ++b) {
      const std::vector<int> old = ring;
      const bool goes_on = old[0] % 3 != 0;
      for (int id = 0; id < 70; ++id)
        ring[id] = stepped(old[id], old[(id + 1) % 70], a, b) + (goes_on && b == a ? 1 : 0);
      if (!goes_on) break;
    }
  }
  EXPECT_EQ(run(rounds, 1, 70, 70, 9), ring);
}

TEST_F(group_barriers, hold_at_any_loop_depth) {
  const kernel rotate{"rotate", [](nd_item<1> it, span<int> out, var<int> outer, var<int> inner) {
                        work_group_static<int[8]> ring;
                        const auto id = it.get_local_id(0);
                        ring[id] = id;
                        group_barrier(it.get_group());
                        for (const auto a : loop(0, outer)) {
                          for ([[maybe_unused]] const auto b : loop(0, inner)) {
                            const auto next = ring[(id + 1) % 8];
                            group_barrier(it.get_group());
                            ring[id] = next + a;
                            group_barrier(it.get_group());
                          }
                        }
                        out[id] = ring[id];
                      }};
  EXPECT_EQ(run(rotate, 1, 8, 8, 3, 2), (std::vector{12, 13, 6, 7, 8, 9, 10, 11}));
}

TEST_F(group_barriers, private_arrays_far_larger_than_a_stack_survive_them) {
  const kernel sum{"sum", properties{work_group_size<1024>},
                   [](nd_item<1> it, span<int> out, var<int> odd_step) {
                     private_array<int, 4096> own{uninitialized};
                     const auto id = it.get_local_id(0);
                     for (const auto j : loop(0, 4096)) own[j] = id + j;
                     group_barrier(it.get_group());
                     for (const auto j : loop(0, 4096)) out[id] += own[j * odd_step % 4096];
                   }};
  const std::vector<int> sums = run(sum, 1, 1024, 1024, 77);
  EXPECT_EQ(sums.front(), 8'386'560);
  EXPECT_EQ(sums.back(), 12'576'768);
}

TEST_F(group_barriers, private_arrays_whose_address_is_chosen_at_run_time_stay_apart) {
  const kernel choose{"choose", [](nd_item<1> it, span<int> out, var<int> place) {
                        private_array<int, 5> first;
                        private_array<int, 7> second;
                        const auto id = it.get_local_id(0);
                        ptr<int> chosen = first.data();
                        $if (id % 3 == 0) chosen = second.data();
                        chosen[place] = id;
                        group_barrier(it.get_group());
                        out[id] = first[place] - second[place];
                      }};
  std::vector<int> expected(70);
  for (int id = 0; id < 70; ++id) expected[id] = id % 3 == 0 ? -id : id;
  EXPECT_EQ(run(choose, 1, 70, 70, 4), expected);
}

TEST_F(group_barriers, items_of_one_sub_group_take_turns_at_spin_locks) {
  const kernel locked{"locked", [](nd_item<1> it, span<int> out, span<int> locks) {
                        const auto take = [&](const var<int>& n) {
                          $while (atomic_ref{locks[n]}.exchange(1, memory_order::acquire) != 0) {
                          }
                        };
                        const auto give = [&](const var<int>& n) {
                          atomic_ref{locks[n]}.store(0, memory_order::release);
                        };
                        const auto id = it.get_local_id(0);
                        take(id % 2);
                        take(2);
                        const auto place = out[id % 2]++;
                        var<int> odd = 0;
                        $if (place % 2 == 1) odd = 1;
                        out[2] += 1;
                        give(2);
                        give(id % 2);
                        const auto total = reduce_over_group(it.get_group(), 1000 * place + odd, plus{});
                        take(2);
                        $if (id == 0) out[3] += total;
                        give(2);
                      }};
  // Each lock hands out the places 0 to 59.
  EXPECT_EQ(run(locked, 3, 40, 4, buffer<int>{q, std::vector<int>(3)}),
            (std::vector{60, 60, 120, 3'540'060}));
}

TEST_F(group_barriers, a_lock_may_be_taken_in_a_function_or_a_branch_that_ends_before_its_release) {
  const function take{[](span<int> locks, span<int> out) {
    atomic_ref{out[1]} += 1;
    var<int> tries = 1;
    $while (true) {
      $if (atomic_ref{locks[0]}.exchange(1, memory_order::acquire) == 0) $return_value(tries > 0);
      ++tries;
    }
    return var<bool>{false};
  }};
  const kernel locked{"locked", [&](nd_item<1> it, span<int> out, span<int> locks) {
                        const var<bool> is_odd = it.get_local_id(0) % 2 == 1;
                        out[0] += take(locks, out);
                        atomic_ref{locks[0]}.store(0, memory_order::release);
                        group_barrier(it.get_group());
                        $if (is_odd) {
                          atomic_ref{out[2]} += 1;
                        } else {
                          const auto ticket = atomic_ref{out[3]}.fetch_add(1);
                          $while (atomic_ref{locks[1]}.load(memory_order::acquire) != ticket) {
                          }
                          out[4] += ticket;
                        }
                        $if (!is_odd) atomic_ref{locks[1]}.fetch_add(1, memory_order::release);
                      }};
  EXPECT_EQ(run(locked, 3, 40, 5, buffer<int>{q, std::vector<int>(2)}),
            (std::vector{120, 120, 60, 60, 1770}));
}

TEST_F(group_barriers, a_group_may_wait_for_the_one_that_started_before_it) {
  const kernel relay{"relay", [](nd_item<1> it, span<int> out) {
                       $if (it.get_group().leader()) {
                         const auto ticket = atomic_ref{out[0]}.fetch_add(1);
                         $while (atomic_ref{out[1]}.load(memory_order::acquire) != ticket) {
                         }
                         out[2] += ticket;
                         atomic_ref{out[1]}.store(ticket + 1, memory_order::release);
                       }
                     }};
  EXPECT_EQ(run(relay, 40, 32, 3), (std::vector{40, 40, 780}));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
