// Ranges that outrun their arrays, and sizes that wrap.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <random>

#include "jit/engine/engine.hpp"
#include "support/settings.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class overrun : public testing::Test {
 protected:
  void SetUp() override {
    if (jit::read_settings().compile.checks != 0)
      GTEST_SKIP() << "the checked mode reports these as the kernel runs";
  }

  view<int> first(std::int64_t count) { return memory.subspan(0, count); }

  queue q = shared_queue();
  buffer<int> memory{q, std::vector(2000, 7)};
  kernel<void(item<1>, span<int>)> set{"set", [](item<1> i, span<int> a) { a[i] = 1; }};
};

TEST_F(overrun, a_range_longer_than_its_span_is_refused_and_writes_nothing) {
  EXPECT_TRUE(
      fails_with(errc::kernel_argument,
                 {"\"set\"", "{1001}", "overrun_test.cpp:", "write argument 1", "index 1000, extent 1000"},
                 [&] { q.launch(set, 1001, first(1000)); }));
  KJ_EXPECT_ERROR(kernel_argument, "index 1000,",
                  q.launch(set, 8, properties{global_offset{993}}, first(1000)));
  KJ_EXPECT_ERROR(kernel_argument, "index -1,", q.launch(set, 8, properties{global_offset{-1}}, first(1000)));
  KJ_EXPECT_ERROR(kernel_argument, "index 0, extent 0", q.launch(set, 1, view<int>{}));
  q.launch(set, 0, view<int>{});
  EXPECT_EQ(q.read(memory), std::vector(2000, 7));
  q.launch(set, 8, properties{global_offset{992}}, first(1000));
  EXPECT_EQ(q.read(memory.subspan(999, 2)), (std::vector{1, 7}));
}

TEST_F(overrun, batches_graphs_and_updates_refuse_it_too_but_precompile_takes_stand_ins) {
  const auto too_long = [&] { q.launch(set, 9, first(8)); };
  KJ_EXPECT_ERROR(kernel_argument, "index 8", q.batch(too_long));
  KJ_EXPECT_ERROR(kernel_argument, "index 8", q.record(too_long));
  graph g = q.record([&] { q.launch(set, 1, first(8)); });
  KJ_EXPECT_ERROR(kernel_argument, "index 8", g.update(too_long));
  q.precompile(too_long).wait();
  q.precompile({kernel{"corner", [](item<2> it, mdspan<int, 2> m) { m[it] = 1; }}}).wait();
  q.launch(g);
  EXPECT_EQ(q.read(first(2)), (std::vector{1, 7}));
}

TEST_F(overrun, each_way_to_name_an_element_is_followed) {
  const kernel stencil{"stencil", [](item<1> i, span<int> to, span<const int> from) {
                         const var<int> n = cast<int>(i);
                         to[n] = from[n - 1] + from[n + 1];
                       }};
  KJ_EXPECT_ERROR(kernel_argument, "read argument 2 out of bounds: index -1",
                  q.launch(stencil, 4, first(8), first(8)));
  KJ_EXPECT_ERROR(kernel_argument, "index 8, extent 8",
                  q.launch(stencil, 7, properties{global_offset{1}}, first(8), first(8)));

  const kernel whole{"whole", [](item<2> it, mdspan<int, 2> m) { m[it] = 1; }};
  const kernel flipped{"flipped", [](item<2> it, mdspan<int, 2> m) { m(it[1], it[0]) = 1; }};
  const strided_view matrix{memory, {4, 6}};
  KJ_EXPECT_ERROR(kernel_argument, "index 6, extent 6", q.launch(whole, range{3, 7}, matrix));
  KJ_EXPECT_ERROR(kernel_argument, "index 4, extent 4", q.launch(whole, range{5, 6}, matrix));
  KJ_EXPECT_ERROR(kernel_argument, "index 5, extent 4", q.launch(flipped, range{4, 6}, matrix));

  const kernel global{"global", [](nd_item<1> it, span<int> a) { atomic_ref{a[it.get_global_id(0)]} += 1; }};
  const kernel by_hand{"by_hand", [](nd_item<1> it, span<int> a, local_span<int> tile) {
                         tile[it.get_local_id(0)] = 1;
                         a[it.get_group(0) * it.get_local_range(0) + it.get_local_id(0)] = 1;
                       }};
  KJ_EXPECT_ERROR(kernel_argument, "index 1023,", q.launch(global, nd_range{1024, 256}, first(1000)));
  KJ_EXPECT_ERROR(kernel_argument, "index 1023,",
                  q.launch(by_hand, nd_range{1024, 256}, first(1000), local_count{256}));
  KJ_EXPECT_ERROR(kernel_argument, "work-group memory out of bounds: index 255, extent 128",
                  q.launch(by_hand, nd_range{1024, 256}, memory, local_count{128}));

  const kernel wide{"wide", [](item<1> i, span<int> a) { reinterpret<vec<int, 4>>(a)[i][1] = 1; }};
  KJ_EXPECT_ERROR(kernel_argument, "index 2, extent 2", q.launch(wide, 3, first(11)));
  const kernel rows{"rows",
                    [](item<1> i, span<int> a, constant<int> width) { a.subspan(i * width, width)[0] = 1; }};
  q.record([&] { q.launch(rows, 3, first(12), 4); });
  KJ_EXPECT_ERROR(kernel_argument, "index 14, extent 12", q.launch(rows, 3, first(12), 5));
  KJ_EXPECT_ERROR(kernel_argument, "index 15, extent 12", q.launch(rows, 4, first(12), 4));
  KJ_EXPECT_ERROR(kernel_argument, "index 11, extent 11", q.launch(rows, 3, first(11), 4));
  EXPECT_EQ(q.read(memory), std::vector(2000, 7));
}

TEST_F(overrun, guards_wrapping_and_end_pointers_are_left_alone) {
  const kernel careful{"careful", [](item<1> i, span<int> out, span<int> a, span<const int> table) {
                         out[i] = where(i < a.size(), a[i], 0) + table[cast<std::uint8_t>(i)] + table[i % 8] +
                                  table[i - i / 4 * 4] + (&table[table.size()])[-1];
                         for (const auto n : loop(i, a.size())) out[i] += a[i] * (n == i);
                         $if (i >= a.size()) $return;
                         out[i] += a[i];
                       }};
  const buffer<int> out{q, 300};
  q.launch(careful, 300, out, first(10), first(256));
  EXPECT_EQ(q.read(out.subspan(9, 2)), (std::vector{49, 28}));

  const kernel asserting{"asserting", [](item<1> i, span<int> a) {
                           $assert(i < a.size());
                           a[i] = 1;
                         }};
  q.launch(asserting, 9, first(8));
  KJ_EXPECT_ERROR(device_fault, "assertion failed", q.wait());
}

/// Recording makes the checks, and runs nothing.
TEST_F(overrun, a_random_launch_is_refused_just_if_some_item_is_outside) {
  const auto index_of = [](auto row, auto column, auto pitch, auto step, auto start) {
    return start + row * pitch - (column * step) / 2;
  };
  const kernel k{"k", [=](item<2> it, span<int> a, var<int> pitch, var<std::int64_t> step, var<short> start) {
                   a[index_of(it[0], it[1], pitch, step, start) + 3] = 1;
                 }};
  std::mt19937 random{15};
  const auto between = [&](int low, int high) { return std::uniform_int_distribution{low, high}(random); };
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 2000; ++round) {
    const std::array n{between(1, 5),  between(1, 5),  between(-2, 2),  between(-2, 2),
                       between(-6, 6), between(-6, 6), between(-5, 30), between(1, 50)};
    const auto [rows, columns, top, left, pitch, step, start, size] = n;
    bool is_outside = false;
    for (int at = 0; at < rows * columns; ++at) {
      const int index = index_of(top + (at / columns), left + (at % columns), pitch, step, start) + 3;
      is_outside |= index < 0 || index >= size;
    }
    ++outcomes[is_outside ? 1 : 0];
    ASSERT_TRUE(fails_with(is_outside ? errc::kernel_argument : errc::internal, {},
                           [&] {
                             q.record([&] {
                               q.launch(k, range{n[0], n[1]}, properties{global_offset{n[2], n[3]}},
                                        first(n[7]), n[4], n[5], n[6]);
                               throw error{errc::internal, "accepted"};
                             });
                           }))
        << "round " << round;
  }
  EXPECT_GT(std::ranges::min(outcomes), 400);
}

TEST(sizes, that_wrap_in_bytes_are_refused) {
  queue& q = shared_queue();
  constexpr std::int64_t wraps = (std::int64_t{1} << 62) + 1;
  const buffer<int> two{q, {0, 0}};
  const auto use = [](auto& array, const span<int>& out) {
    array[out[0]] = 4;
    out[0] = array[out[1]];
  };
  const kernel own{"own", [=](item<1>, span<int> out, constant<std::int64_t> n) {
                     private_array<int> array{n};
                     use(array, out);
                   }};
  const kernel fixed{"fixed", [=](item<1>, span<int> out) {
                       private_array<int> array{wraps, uninitialized};
                       use(array, out);
                     }};
  const kernel shared{"shared", [=](nd_item<1>, span<int> out, constant<std::int64_t> n) {
                        work_group_static<int[]> array{n};
                        use(array, out);
                      }};
  for (const std::int64_t n : {wraps, 1 - wraps, 2 - wraps}) {
    KJ_EXPECT_ERROR(invalid, "neither negative nor huge", q.launch(own, 1, two, n));
    KJ_EXPECT_ERROR(invalid, "neither negative nor huge", q.launch(shared, nd_range{1, 1}, two, n));
  }
  KJ_EXPECT_ERROR(invalid, "neither negative nor huge", q.launch(fixed, 1, two));
  KJ_EXPECT_ERROR(memory_allocation, "4294967300", q.launch(shared, nd_range{1, 1}, two, (1 << 30) + 1));

  const kernel sized{"sized", [](nd_item<1>, local_span<int>) {}};
  KJ_EXPECT_ERROR(memory_allocation, "18446744073709551620",
                  q.launch(sized, nd_range{1, 1}, local_count{wraps}));
  KJ_EXPECT_ERROR(memory_allocation, "work-group memory",
                  q.launch(sized, nd_range{1, 1}, properties{work_group_scratch_size{-4}}, local_count{2}));
  KJ_EXPECT_ERROR(memory_allocation, "cannot allocate", buffer<int>(q, wraps));
  KJ_EXPECT_ERROR(invalid, "4611686018427387905 elements of 4 bytes", view(two.data(), wraps));
  KJ_EXPECT_ERROR(invalid, "-1 elements", view(two.data(), -1));
  KJ_EXPECT_ERROR(invalid, "reach past", (strided_view{two, {wraps, 4}}));
  KJ_EXPECT_ERROR(nd_range, "does not fit", static_cast<void>(range{wraps, 4}.size()));
  static_assert(range{wraps, 4, 0}.size() == 0);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
