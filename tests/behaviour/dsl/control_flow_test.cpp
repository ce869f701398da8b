// Loops, functions and constants.
#include <cstdint>
#include <cstdio>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ints = std::vector<int>;

TEST(control_flow, loop_counts_up_or_down_by_the_sign_of_its_step) {
  const auto digits = [](item<1> /*i*/, span<int> out, var<int> first, var<int> end, var<int> step) {
    for (const auto k : loop(first, end, step)) out[0] = out[0] * 10 + k;
  };
  EXPECT_EQ(output_of<int>(1, range{1}, digits, 1, 8, 3), ints{147});
  EXPECT_EQ(output_of<int>(1, range{1}, digits, 9, 3, -2), ints{975});
  EXPECT_EQ(output_of<int>(1, range{1}, digits, 5, 5, 1), ints{0});
}

TEST(control_flow, a_step_of_zero_is_refused_or_gives_no_iterations) {
  KJ_EXPECT_ERROR(invalid, "a step of 0", run_once<int>(1, [](span<int> out) {
                    for (const auto k : loop(0, 4, 0)) out[0] += k;
                  }));
  const auto count = [](item<1> /*i*/, span<int> out, var<int> step, constant<int> known) {
    for (const auto k : loop(-3, 4, step)) out[0] += k;
    for (const auto k : loop(1U, 4U, known)) out[0] += k;
  };
  EXPECT_EQ(output_of<int>(1, range{1}, count, 0, 0), ints{0});
}

TEST(control_flow, an_unsigned_counter_stops_at_the_ends_of_its_type) {
  const auto digits = [](item<1> /*i*/, span<int> out, var<unsigned> first, var<unsigned> end,
                         var<int> step) {
    for (const auto k : loop(first, end, step)) out[0] = out[0] * 10 + k % 10;
    for (const auto k : loop(std::size_t{5}, 0, -2)) out[1] = out[1] * 10 + k;
  };
  EXPECT_EQ(output_of<int>(2, range{1}, digits, 7U, 0U, -3), (ints{741, 531}));
  EXPECT_EQ(output_of<int>(2, range{1}, digits, 6U, 0U, -3)[0], 63);
  EXPECT_EQ(output_of<int>(2, range{1}, digits, ~0U - 4, ~0U, 3)[0], 14);
  EXPECT_EQ(output_of<int>(2, range{1}, digits, ~0U - 2, ~0U, 1)[0], 34);
}

TEST(control_flow, do_while_runs_once_and_continues_at_its_test) {
  const ints got = output_of<int>(4, range{4}, [](item<1> i, span<int> out) {
    var<int> k = 0;
    $do_while(k < i) {
      ++k;
      $if (k == 2) $continue;
      out[i] += k;
    }
  });
  EXPECT_EQ(got, (ints{1, 1, 1, 4}));
}

TEST(control_flow, an_inner_loop_can_leave_or_continue_an_outer_one) {
  const ints got = output_of<int>(40, range{40}, [](item<1> i, span<int> out) {
    for (const auto a : loop(0, 6)) {
      const this_loop outer;
      $for (var<int> b = 0, true, ++b) {
        $if (b > a) outer.continue_loop();
        $if (a * b >= i) outer.break_loop();
        out[i] += 1;
      }
      out[i] = -1000;
    }
  });
  EXPECT_EQ(got, tabulate(40, [](int i) {
              int steps = 0;
              for (int a = 0; a < 6; ++a) {
                for (int b = 0; b <= a; ++b, ++steps) {
                  if (a * b >= i) return steps;
                }
              }
              return steps;
            }));
}

TEST(control_flow, a_loop_over_a_host_counter_is_refused) {
  KJ_EXPECT_ERROR(invalid, "a counter must be a var", run_once<int>(1, [](span<int> out) {
                    $for (int k = 0, k < 4, ++k) out[0] += 1;
                  }));
  KJ_EXPECT_ERROR(invalid, "make the object a var", run_once<int>(1, [](span<int> out) {
                    $for (int k = 0, k < out.size(), ++k) {
                      $if (out[k] < 0) out[k] = 0;
                    }
                  }));
}

TEST(control_flow, unrolling_never_changes_a_result) {
  const auto triangle = [](item<1> i, span<int> out, constant<int> copies, constant<int> end) {
    unroll(copies);
    for (const auto k : loop(0, i)) out[i] += k;
    unroll();
    for (const auto k : loop(0, end)) {
      $if (k == i) $break;
      out[i] += 1000;
    }
  };
  for (const int copies : {1, 4}) {
    EXPECT_EQ(output_of<int>(11, range{11}, triangle, copies, 7),
              tabulate(11, [](int i) { return (i * (i - 1) / 2) + (1000 * std::min(i, 7)); }));
  }
  KJ_EXPECT_ERROR(invalid, "an unroll count must depend only on constant",
                  run_once<int>(1, [](span<int> out) {
                    unroll(out[0]);
                    for (const auto k : loop(0, out[0])) out[0] += k;
                  }));
}

TEST(control_flow, a_function_returns_early_and_writes_through_references) {
  int runs = 0;
  const function collatz{[&](var<int> x, var<int>& peak) {
    ++runs;
    $for (var<int> steps = 0, steps < 100, ++steps) {
      $if (x == 1) $return_value(steps);
      x = where(x % 2 == 0, x / 2, 3 * x + 1);
      peak = max(peak, x);
    }
    return -1;
  }};
  const int runs_to_make_it = runs;
  const ints got = run_once<int>(6, [&](span<int> out) {
    var<int> start = 7;
    var<int> peak = 0;
    out[0] = collatz(start, peak);
    out[1] = peak;
    out[2] = start;
    out[3] = collatz(27, out[4]);
    out[5] = collatz(1, peak);
  });
  EXPECT_EQ(got, (ints{16, 52, 7, -1, 9232, 0}));
  EXPECT_EQ(runs, runs_to_make_it);
}

TEST(control_flow, a_function_sees_what_its_captures_hold_at_each_call) {
  const ints got = run_once<int>(4, [](span<int> out) {
    var<int> total = 1;
    const function add{[&](var<int> x) {
      $if (x < 0) $return;
      total += x;
    }};
    const function add_twice{[&](var<int> x) { add(x), add(x); }};
    const function doubled{[&] { return 2 * total; }};
    total = 10;
    add(5);
    add(-1);
    out[0] = total;
    for (const auto k : loop(0, out[0] / 5)) add_twice(k);
    out[1] = total;
    out[2] = doubled();
  });
  EXPECT_EQ(got, (ints{15, 21, 42, 0}));
}

TEST(control_flow, a_function_takes_spans_arrays_and_items_and_shares_its_work_group_memory) {
  const function swap_with_neighbour{[](nd_item<1> it, span<const int> in, private_array<int, 2>& seen) {
    work_group_static<int[8]> tile;
    const auto id = it.get_local_id(0);
    seen[0] = seen[1];
    tile[id] = in[id] + seen[0];
    group_barrier(it.get_group());
    seen[1] = tile[id ^ 1];
    group_barrier(it.get_group());
  }};
  const kernel twice{"twice", [&](nd_item<1> it, span<int> out) {
                       private_array<int, 2> seen;
                       swap_with_neighbour(it, out, seen);
                       swap_with_neighbour(it, out, seen);
                       out[it.get_local_id(0)] = 100 * seen[0] + seen[1];
                     }};
  const buffer<int> data = upload(ints{0, 1, 2, 3, 4, 5, 6, 7});
  shared_queue().launch(twice, nd_range{8, 8}, data);
  EXPECT_EQ(shared_queue().read(data), (ints{101, 1, 305, 205, 509, 409, 713, 613}));
  EXPECT_EQ(twice.info(shared_queue().get_device()).local_memory_bytes, 32);
}

TEST(control_flow, a_kernel_may_take_its_parameters_by_reference) {
  EXPECT_EQ(output_of<int>(
                1, range{1}, [](const item<1>& i, span<int>& out, var<int>& n) { out[i] = ++n; }, 4),
            ints{5});
}

TEST(control_flow, returning_the_wrong_thing_is_refused) {
  KJ_EXPECT_ERROR(invalid, "a kernel returns nothing",
                  run_once<int>(1, [](span<int> /*out*/) { $return_value(1); }));
  KJ_EXPECT_ERROR(invalid, "something else than the plain return", function{[](var<int> x) {
                    [&] {
                      $if (x < 0) $return;
                    }();
                    return x;
                  }});
}

TEST(control_flow, constants_size_arrays_and_work_groups) {
  const kernel tiled{"tiled", [](nd_item<1> it, span<int> out, constant<int> tile, constant<int> depth) {
                       require_work_group_size({tile});
                       work_group_static<int[]> shared{tile};
                       private_array<int> own{depth};
                       const auto id = it.get_local_id(0);
                       for (const auto k : loop(1, depth)) own[k] = own[k - 1] + id;
                       shared[id] = own[depth - 1];
                       group_barrier(it.get_group());
                       out[id] = shared[tile - 1 - id];
                     }};
  queue& q = shared_queue();
  for (const auto& [tile, depth] : {std::pair{4, 3}, {16, 2}}) {
    const buffer<int> out = zeros<int>(tile);
    q.launch(tiled, nd_range{tile, tile}, out, tile, depth);
    EXPECT_EQ(q.read(out),
              tabulate(tile, [last = tile - 1, steps = depth - 1](int id) { return (last - id) * steps; }));
    EXPECT_EQ(tiled.info(q.get_device(), tile, depth).local_memory_bytes, 4 * tile);
  }
  const std::uint64_t compiled = jit_stats().compiled;
  q.launch(tiled, nd_range{4, 4}, zeros<int>(4), 4, 3);
  EXPECT_EQ(jit_stats().compiled, compiled);
  KJ_EXPECT_ERROR(nd_range, "required work_group_size {4}",
                  q.launch(tiled, nd_range{8, 8}, zeros<int>(8), 4, 3));
  KJ_EXPECT_ERROR(invalid, "extent must depend only on constant",
                  q.launch(tiled, nd_range{4, 4}, zeros<int>(4), 4, -1));
}

TEST(control_flow, a_failed_assertion_names_its_line_and_item_and_leaves_the_queue_usable) {
  const std::string line = "control_flow_test.cpp:" + std::to_string(__LINE__ + 2);
  const auto checked = [](item<1> i, span<int> out, var<int> bad) {
    $assert(i != bad);
    out[i] = 1;
  };
  EXPECT_TRUE(fails_with(errc::device_fault, {line, "i != bad", "777"},
                         [&] { output_of<int>(1000, range{1000}, checked, 777); }));
  EXPECT_EQ(output_of<int>(1000, range{1000}, checked, -1), ints(1000, 1));
}

TEST(control_flow, print_formats_each_type) {
  testing::internal::CaptureStdout();
  output_of<int>(1, range{3}, [](item<1> i, span<int> /*out*/) {
    $if (i == 2)
      print("{} {} {:.2f} {:#x} {:04} {} 100% \"{{}}\"\n", i, -7, cast<half>(i) / 4, 255U, true,
            ~std::uint64_t{0});
  });
  static_cast<void>(std::fflush(stdout));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "2 -7 0.50 0xff 0001 18446744073709551615 100% \"{}\"\n");
  KJ_EXPECT_ERROR(invalid, "does not have 1 fields",
                  run_once<int>(1, [](span<int> out) { print("%d", out[0]); }));
  KJ_EXPECT_ERROR(invalid, "cannot format", run_once<int>(1, [](span<int> out) { print("{:n}", out[0]); }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
