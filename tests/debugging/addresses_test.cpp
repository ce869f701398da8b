// Planted bugs that one item can see for itself.
#include <array>
#include <climits>

#include "tests/debugging/checked.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST_F(checked, a_write_past_a_span_names_everything_and_does_not_happen) {
  const kernel shift{"shift", [&](item<1> i, span<int> a) { BUG(a[i + 1] = 7); }};
  const buffer<int> memory = zeros(9);
  q.launch(shift, range{8}, memory.subspan(0, 8));
  EXPECT_TRUE(
      reports("out-of-bounds write to argument 1: index 8, extent 8", "kernel \"shift\", work-item {7}: "));
  EXPECT_EQ(q.read(memory).back(), 0);

  q.launch(shift, range{8}, memory);
  EXPECT_EQ(q.read(memory).back(), 7);
}

TEST_F(checked, a_negative_index_and_a_wild_one) {
  const kernel k{"k",
                 [&](item<1> i, span<int> a, span<int> b, var<std::int64_t> by) { BUG(a[i] = b[i + by]); }};
  q.launch(k, range{8}, zeros(8), zeros(8), -1);
  EXPECT_TRUE(reports("out-of-bounds read of argument 2: index -1, extent 8", "work-item {0}"));
  q.launch(k, range{1}, properties{global_offset{3}}, zeros(8), zeros(8), std::int64_t{1} << 32);
  EXPECT_TRUE(reports("out-of-bounds read of argument 2: index 4294967299, extent 8", "work-item {3}"));
}

TEST_F(checked, a_view_has_a_bound_in_each_dimension) {
  const kernel k{"k", [&](item<2> i, mdspan<int, 2> m) { BUG(m(i[0], i[1] + (i[0] == 1)) = 1); }};
  q.launch(k, range{4, 5}, strided_view{zeros(20), {4, 5}});
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 5, extent 5", "work-item {1, 4}"));
}

TEST_F(checked, a_subspan_has_its_own_bound_and_its_parents) {
  const kernel k{
      "k", [&](item<1>, span<int> a, var<int> first, var<int> at) { BUG(a.subspan(first, 4)[at] = 1); }};
  q.launch(k, range{1}, zeros(16), 2, 4);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 4, extent 4"));
  q.launch(k, range{1}, zeros(16), 14, 3);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 17, extent 16"));
}

TEST_F(checked, a_subspan_lies_within_its_parent) {
  const kernel k{"k", [&](item<1>, span<int> a, var<int> first) {
                   const span<int> row = a.subspan(8, 6);
                   BUG(row.subspan(first, 4)[1] = 1);
                 }};
  q.launch(k, range{1}, zeros(32), 2);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{1}, zeros(32), 3);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index 6, extent 6"));
  q.launch(k, range{1}, zeros(32), -1);
  EXPECT_TRUE(reports("out-of-bounds write to argument 1: index -1, extent 6"));
}

TEST_F(checked, a_pointer_keeps_its_extent_through_a_loop_and_a_choice) {
  const kernel k{"k", [&](item<1>, ptr<int> a, ptr<int> b, var<bool> second) {
                   ptr<int> p = where(second, b, a);
                   for (const auto n : loop(0, 6)) {
                     BUG(*p = n);
                     p = p + 2;
                   }
                 }};
  q.launch(k, range{1}, zeros(11), zeros(9), false);
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{1}, zeros(11), zeros(9), true);
  EXPECT_TRUE(reports("out-of-bounds write to memory: index 10, extent 9"));
}

TEST_F(checked, a_null_pointer_from_memory) {
  const kernel k{"k", [&](item<1> i, span<int*> table) { BUG(*table[i] = 1); }};
  q.launch(k, range{1}, buffer<int*>{q, std::vector<int*>{nullptr}});
  EXPECT_TRUE(reports("write to memory through a null pointer"));
}

TEST_F(checked, an_atomic_past_a_histogram) {
  const kernel k{"k", [&](item<1> i, span<int> bins) { BUG(atomic_ref{bins[i / 8]}.fetch_add(1)); }};
  q.launch(k, range{33}, zeros(4));
  EXPECT_TRUE(reports("out-of-bounds atomic on argument 1: index 4, extent 4", "work-item {32}"));
}

TEST_F(checked, private_arrays_and_tables) {
  const kernel array{"array", [&](item<1> i, span<int> a) {
                       private_array<int, 4> own;
                       BUG(own[i] = 1);
                       a[i] = own[0];
                     }};
  q.launch(array, range{5}, zeros(5));
  EXPECT_TRUE(reports("out-of-bounds write to a private array: index 4, extent 4"));

  const std::array primes{2, 3, 5};
  const kernel table{"table", [&](item<1> i, span<int> a) { BUG(a[i] = constant_table(primes)[i]); }};
  q.launch(table, range{4}, zeros(4));
  EXPECT_TRUE(reports("out-of-bounds read of a constant table: index 3, extent 3"));
}

TEST_F(checked, each_kind_of_work_group_memory) {
  const kernel tile{"tile", [&](nd_item<1> it) {
                      work_group_static<int[4][16]> rows;
                      BUG(rows[1][it.get_local_id(0)] = 1);
                    }};
  q.launch(tile, nd_range{17, 17});
  EXPECT_TRUE(reports("out-of-bounds write to work-group memory: index 16, extent 16"));

  const kernel sized{"sized", [&](nd_item<1> it, local_span<int> a, local_span<int>) {
                       BUG(a.data()[it.get_local_id(0)] = 1);
                     }};
  q.launch(sized, nd_range{32, 32}, local_count{31}, local_count{8});
  EXPECT_TRUE(reports("out-of-bounds write to work-group memory: index 31, extent 31"));

  const kernel scratch{
      "scratch", [&](nd_item<1> it) { BUG(get_work_group_scratch_memory<int>()[it.get_local_id(0)] = 1); }};
  q.launch(scratch, nd_range{9, 9}, properties{work_group_scratch_size{32}});
  EXPECT_TRUE(reports("out-of-bounds write to work-group memory: index 8, extent 8"));
}

TEST_F(checked, a_fault_holds_up_no_barrier) {
  const kernel k{"k", [&](nd_item<1> it, span<int> a) {
                   BUG(a[it.get_global_id(0)] += 1);
                   group_barrier(it.get_root_group());
                 }};
  const buffer<int> memory = zeros(64);
  q.launch(k, nd_range{64, 32}, properties{use_root_sync}, memory.subspan(0, 63));
  EXPECT_TRUE(reports("out-of-bounds read of argument 1: index 63, extent 63"));
  EXPECT_EQ(q.read(memory).back(), 0);
}

TEST_F(checked, a_fault_holds_up_no_item_that_waits_for_a_flag) {
  const kernel k{"k", [&](nd_item<1> it, span<int> flag) {
                   $if (it.get_group(0) == 0) {
                     BUG(atomic_ref{flag[1]}.store(1));
                   } else {
                     $while (atomic_ref{flag[0]}.load() == 0) {
                     }
                   }
                 }};
  q.launch(k, nd_range{2, 1}, zeros(1));
  EXPECT_TRUE(reports("out-of-bounds atomic on argument 1: index 1, extent 1"));
}

TEST_F(checked, misaligned_accesses_and_promises) {
  const kernel wide{"wide", [&](item<1>, span<int> a) { BUG(*reinterpret<double>(a.data() + 1) = 1.0); }};
  q.launch(wide, range{1}, zeros(8));
  EXPECT_TRUE(reports("misaligned write to argument 1: the address is 4 bytes past a multiple of 8"));

  const kernel promise{"promise", [&](item<1> i, ptr<int> a) { BUG(assume_aligned<16>(a)[i] = 1); }};
  q.launch(promise, range{4}, zeros(8).subspan(2, 4));
  EXPECT_TRUE(reports("misaligned pointer: the address is 8 bytes past a multiple of 16"));
}

TEST_F(checked, an_assertion_keeps_its_braces) {
  const kernel k{"k", [&](item<1> i) { BUG($assert(i != int{} + 5)); }};
  q.launch(k, range{8});
  EXPECT_TRUE(reports("assertion failed: i != int{} + 5", "work-item {5}"));
}

TEST_F(checked, guarded_accesses_and_end_pointers_are_no_faults) {
  const kernel k{"k", [](item<1> i, span<int> out, span<const int> a) {
                   const auto end = &a[a.size()];
                   out[i] = (i < a.size() && a[i] > 0) + where(i < a.size(), a[i], 0) + end[-1];
                   out[i] += $cond(a.size() != i, 6 / cast<int>(a.size() - i), 0);
                 }};
  const buffer<int> out = zeros(5);
  q.launch(k, range{5}, out, buffer<int>{q, std::vector{1, -2, 3}});
  EXPECT_EQ(q.read(out), (std::vector{7, 4, 13, 3, -3}));
}

TEST_F(checked_cpu, a_peer_outside_the_cluster) {
  const kernel k{"k", [&](nd_item<1> it) {
                   work_group_static<int> slot;
                   BUG(*it.get_cluster_group().map_to_peer(&slot, 2) = 1);
                 }};
  q.launch(k, nd_range{2, 1}, properties{cluster_size{2}});
  EXPECT_TRUE(reports("out-of-bounds peer in the cluster: index 2, extent 2"));
}

TEST_F(checked_cpu, overflow_in_32_bits_and_division_by_zero) {
  std::array<std::string, 6> lines;
  const kernel k{"k", [&](item<1>, span<int> out, var<int> which, var<int> a, var<int> b) {
                   $if (which == 0) KJ_NOTE_LINE(lines[0]), out[0] = a + b;
                   $if (which == 1) KJ_NOTE_LINE(lines[1]), out[0] = a - b;
                   $if (which == 2) KJ_NOTE_LINE(lines[2]), out[0] = a * b;
                   $if (which == 3) KJ_NOTE_LINE(lines[3]), out[0] = a / b;
                   $if (which == 4) KJ_NOTE_LINE(lines[4]), out[0] = cast<unsigned>(a) % b;
                   $if (which == 5) KJ_NOTE_LINE(lines[5]), out[0] = -a;
                 }};
  const auto run = [&](int which, int a, int b) {
    planted = lines.at(which);
    q.launch(k, range{1}, zeros(1), which, a, b);
  };
  const auto expect = [&](int which, int a, int b, std::string_view problem) {
    run(which, a, b);
    EXPECT_TRUE(reports(problem));
  };
  expect(0, INT_MAX, 1, "signed overflow: 2147483647 + 1 does not fit in 32 bits");
  expect(1, -2, INT_MAX, "signed overflow: -2 - 2147483647");
  expect(2, 65536, 32768, "signed overflow: 65536 * 32768");
  expect(3, INT_MIN, -1, "signed overflow: -2147483648 / -1");
  expect(3, 1, 0, "division by zero");
  expect(4, 1, 0, "division by zero");
  expect(5, INT_MIN, 0, "signed overflow: -(-2147483648)");

  run(0, INT_MAX, 0);
  run(1, -1, INT_MAX);
  run(2, 65536, -32768);
  run(3, INT_MIN, 1);
  run(5, INT_MAX, 0);
  EXPECT_TRUE(reports_nothing());
}

TEST_F(checked_cpu, an_algorithm_that_failed_does_not_spoil_the_next) {
  const buffer<int> divisors{q, 100'000};
  const buffer<int> counts{q, 4};
  q.assign(divisors, iota{100'000} > 0);
  q.histogram(counts, 1 / divisors);
  KJ_EXPECT_ERROR(device_fault, "division by zero", q.wait());
  q.fill(divisors, 1);
  q.histogram(counts, 1 / divisors);
  EXPECT_EQ(q.read(counts), (std::vector{0, 100'000, 0, 0}));

  const graph recorded = q.record([&] { q.histogram(counts, 2 / divisors); });
  q.assign(divisors, iota{100'000} > 0);
  q.launch(recorded);
  KJ_EXPECT_ERROR(device_fault, "division by zero", q.wait());
  q.fill(divisors, 1);
  q.launch(recorded);
  EXPECT_EQ(q.read(counts), (std::vector{0, 0, 100'000, 0}));
}

TEST_F(checked_cpu, overflow_in_64_bits_at_the_line_of_the_arithmetic) {
  const kernel k{"k", [&](item<1> i, span<std::int64_t> out, var<std::int64_t> scale) {
                   var<std::int64_t> product;
                   BUG(product = i * scale);
                   out[i] = product;
                 }};
  const buffer<std::int64_t> out{q, 64};
  q.launch(k, range{33}, out, -(std::int64_t{1} << 58));
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{33}, out, std::int64_t{1} << 58);
  EXPECT_TRUE(reports("signed overflow: 32 * 288230376151711744 does not fit in 64 bits", "work-item {32}"));
}

TEST_F(checked_cpu, a_false_no_alias_promise) {
  const kernel k{"k", [&](item<1> i, span<int> to, span<int> from) {
                   assume_no_alias(to.data());
                   BUG(to[i] = from[i]);
                 }};
  const buffer<int> memory = zeros(16);
  q.launch(k, range{8}, memory.subspan(8, 8), memory.subspan(0, 8));
  EXPECT_TRUE(reports_nothing());
  q.launch(k, range{8}, memory.subspan(7, 8), memory.subspan(0, 8));
  EXPECT_TRUE(reports("false assume_no_alias: this read of argument 2 reaches index 0 of argument 1"));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
