// Ranges, declared sizes, queries and arguments.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <numeric>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct placement {
  char tag;
  double scale;
  int* target;
};
KJ_STRUCT(placement, tag, scale, target)

class launch : public testing::Test {
 protected:
  template <class T = int>
  buffer<T> zeros(std::int64_t count) {
    buffer<T> b{q, count};
    q.fill(b, 0);
    return b;
  }

  /// Every item of the range runs once, and nothing past it is touched.
  template <std::size_t Rank>
  void expect_each_once(range<Rank> shape) {
    static const kernel count{"count",
                              [](item<Rank> it, span<std::uint8_t> seen) { seen[it.get_linear_id()] += 1; }};
    const auto seen = zeros<std::uint8_t>(shape.size() + 64);
    q.launch(count, shape, seen);
    const std::vector<std::uint8_t> result = q.read(seen);
    std::vector<std::uint8_t> expected(shape.size(), 1);
    expected.resize(result.size());
    EXPECT_TRUE(result == expected) << shape.size() << " items in " << Rank << " dimensions";
  }

  queue q = shared_queue();
  device on = q.get_device();
};

TEST_F(launch, awkward_ranges_run_each_item_once) {
  for (const int count : {1, 31, 1027, 16'777'213}) expect_each_once(range{count});
  for (const range<2> shape : {range{31, 7}, range{1009, 1013}, range{100'003, 1}, range{1, 100'003}}) {
    expect_each_once(shape);
  }
  for (const range<3> shape : {range{1, 53, 19}, range{256, 79, 8}}) expect_each_once(shape);
}

TEST_F(launch, ranges_beyond_the_grid_limits_run_each_item_once) {
  expect_each_once(range{20'000'003, 1});
  expect_each_once(range{4'200'001, 1, 2});
  const kernel ids{"ids", [](nd_item<2> it, span<int> out) {
                     out[it.get_global_linear_id()] = cast<int>(it.get_group(0) + it.get_group_range(1));
                   }};
  const auto out = zeros(70'001 * 4);
  q.launch(ids, nd_range{{70'001, 4}, {1, 2}}, out);
  const std::vector<int> result = q.read(out);
  for (int n = 0; n < 70'001 * 4; ++n) ASSERT_EQ(result[n], n / 4 + 2);
}

TEST_F(launch, ids_of_three_dimensions_hold_past_the_grid_limits_and_with_an_offset) {
  const kernel ids{"ids", [](nd_item<3> it, span<std::int64_t> out) {
                     out[it.get_global_linear_id()] = it.get_global_id(0) * 100 + it.get_global_id(1) * 10 +
                                                      it.get_global_id(2) + it.get_group(0);
                   }};
  constexpr int planes = 2 * 65'537;
  const auto out = zeros<std::int64_t>(6L * planes);
  q.launch(ids, nd_range{{planes, 3, 2}, {2, 1, 2}}, properties{global_offset{-5, 1, 2}}, out);
  const std::vector<std::int64_t> result = q.read(out);
  for (int n = 0; n < 6 * planes; ++n)
    ASSERT_EQ(result[n], (n / 6 - 5) * 100 + (n / 2 % 3 + 1) * 10 + n % 2 + 2 + n / 12) << n;
}

TEST_F(launch, a_required_group_need_not_divide_a_range) {
  const kernel count{"count", properties{work_group_size<3, 5, 7>},
                     [](item<3> it, span<std::uint8_t> seen) { seen[it.get_linear_id()] += 1; }};
  for (const range<3> shape : {range{1, 1, 1}, range{4, 6, 8}, range{2, 3, 4099}, range{200'003, 1, 1}}) {
    const auto seen = zeros<std::uint8_t>(shape.size() + 200);
    q.launch(count, shape, seen);
    std::vector<std::uint8_t> expected(shape.size(), 1);
    expected.resize(seen.size());
    EXPECT_TRUE(q.read(seen) == expected) << shape.size();
  }
}

TEST_F(launch, a_range_can_exceed_32_bits) {
  constexpr std::int64_t count = (std::int64_t{1} << 32) + 5;
  const kernel ends{"ends", [](item<1> i, span<std::int64_t> out) {
                      $if (i >= count - 8) atomic_ref{out[0]}.fetch_add(i);
                    }};
  const auto out = zeros<std::int64_t>(1);
  q.launch(ends, count, out);
  EXPECT_EQ(q.read(out)[0], 8 * count - 36);
}

TEST_F(launch, empty_ranges_run_nothing_and_keep_the_order) {
  const kernel bump{"bump", [](item<3>, span<int> counter) { atomic_ref{counter[0]}.fetch_add(1); }};
  const kernel bump_line{"bump", [](item<1>, span<int> counter) { atomic_ref{counter[0]}.fetch_add(1); }};
  const kernel bump_groups{"bump",
                           [](nd_item<1>, span<int> counter) { atomic_ref{counter[0]}.fetch_add(1); }};
  const auto counter = zeros(1);
  const auto work = [&] {
    q.launch(bump, range{5, 0, 7}, counter);
    q.launch(bump_line, range{0}, counter);
    q.launch(bump_groups, nd_range{0, 32}, counter);
  };
  work();
  q.launch(q.record(work));
  q.record_event().wait();
  EXPECT_EQ(q.read(counter)[0], 0);
  q.launch(bump, range{5, 1, 7}, counter);
  EXPECT_EQ(q.read(counter)[0], 35);
}

TEST_F(launch, impossible_ranges_are_refused) {
  const kernel plain{"plain", [](item<2>) {}};
  const kernel grouped{"line\nbreak", [](nd_item<2>) {}};
  KJ_EXPECT_ERROR(nd_range, "{3, -1} is negative", q.launch(plain, range{3, -1}));
  KJ_EXPECT_ERROR(nd_range, "more than 2^62", q.launch(plain, range{1LL << 40, 1LL << 40}));
  KJ_EXPECT_ERROR(nd_range, "beyond 2^62",
                  q.launch(plain, range{1, 1}, properties{global_offset{INT64_MAX, 0}}));
  KJ_EXPECT_ERROR(nd_range, "need an nd_range", q.launch(plain, range{1, 1}, properties{use_root_sync}));
  KJ_EXPECT_ERROR(nd_range, "break\": the work-group size {4, 3} does not divide the range {8, 8}",
                  q.launch(grouped, nd_range{{8, 8}, {4, 3}}));
  KJ_EXPECT_ERROR(nd_range, "{0, 1} does not divide", q.launch(grouped, nd_range{{8, 8}, {0, 1}}));
  KJ_EXPECT_ERROR(nd_range, "exceeds the device's limits",
                  q.launch(grouped, nd_range{{512, 512}, {512, 512}}));
}

TEST_F(launch, global_offsets_are_64_bits_wide) {
  constexpr std::int64_t far = std::int64_t{1} << 40;
  const kernel ids{"ids", [](item<2> it, span<std::int64_t> out) {
                     out[it.get_linear_id()] = it.get_id(0) * 10 + it.get_id(1);
                   }};
  const auto out = zeros<std::int64_t>(4);
  q.launch(ids, range{2, 2}, properties{global_offset{far, -3}}, out);
  EXPECT_EQ(q.read(out), (std::vector{10 * far - 3, 10 * far - 2, 10 * far + 7, 10 * far + 8}));
}

/// The bound itself passes, a plain range passes, and 8 in every dimension does not.
template <std::size_t Rank, class Property>
void expect_bound(queue& q, Property bound, range<Rank> at_bound, std::string_view named) {
  const auto cube = [](int side) {
    return [&]<std::size_t... D>(std::index_sequence<D...>) {
      return range{(side + 0 * D)...};
    }(std::make_index_sequence<Rank>{});
  };
  const kernel grouped{"grouped", properties{bound},
                       [](nd_item<Rank> it, span<int> out) { out[it.get_global_linear_id()] = 1; }};
  const kernel plain{"plain", properties{bound},
                     [](item<Rank> it, span<int> out) { out[it.get_linear_id()] += 1; }};
  const buffer<int> out{q, cube(16).size()};
  q.launch(grouped, nd_range{cube(16), at_bound}, out);
  EXPECT_TRUE(fails_with(errc::nd_range, {"grouped", "size {8", named},
                         [&] { q.launch(grouped, nd_range{cube(16), cube(8)}, out); }));
  q.launch(plain, cube(16), out);
  EXPECT_EQ(q.read(out), std::vector<int>(out.size(), 2));
  EXPECT_LE(plain.suggested_work_group_size(q.get_device()), static_cast<std::size_t>(at_bound.size()));
}

TEST_F(launch, declared_sizes_are_enforced_and_respected) {
  expect_bound(q, max_work_group_size<4>, range{4}, "max_work_group_size {4}");
  expect_bound(q, max_work_group_size<8, 4>, range{8, 4}, "max_work_group_size {8, 4}");
  expect_bound(q, max_work_group_size<4, 8, 8>, range{4, 8, 8}, "max_work_group_size {4, 8, 8}");
  expect_bound(q, max_linear_work_group_size<4>, range{2, 2}, "max_linear_work_group_size of 4");
  expect_bound(q, work_group_size<4, 8>, range{4, 8}, "work_group_size {4, 8}");
}

TEST_F(launch, declarations_read_back) {
  const kernel declared{"declared", properties{work_group_size<8, 4, 2>, max_linear_work_group_size<64>},
                        [](nd_item<3>) {}};
  const kernel_info info = declared.info(on);
  EXPECT_EQ(info.compile_work_group_size, (std::array<std::size_t, 3>{8, 4, 2}));
  EXPECT_EQ(info.compile_max_work_group_size, (std::array<std::size_t, 3>{}));
  EXPECT_EQ(info.compile_max_linear_work_group_size, 64U);
  EXPECT_EQ(info.compile_sub_group_size, 0U);
  EXPECT_EQ(info.max_work_group_size, 64U);
  EXPECT_EQ(info.sub_group_size, 32U);
  EXPECT_EQ(info.max_sub_groups, 2U);
  EXPECT_EQ(declared.suggested_work_group_size(on), 64U);
  KJ_EXPECT_ERROR(nd_range, "not its required", q.launch(declared, nd_range{{8, 8, 8}, {2, 4, 8}}));

  const kernel huge{"huge", properties{work_group_size<1024, 1024>}, [](item<2>) {}};
  KJ_EXPECT_ERROR(kernel_not_supported, "requires work-groups of {1024, 1024}", q.launch(huge, range{1, 1}));
}

template <std::uint32_t Width>
void expect_sub_group_size(queue& q) {
  const kernel k{"width", properties{sub_group_size<Width>}, [](nd_item<1> it, span<int> out) {
                   out[it.get_global_id(0)] = it.get_sub_group().get_local_range();
                 }};
  const buffer<int> out{q, 128};
  const std::vector<std::size_t> supported = q.get_device().sub_group_sizes();
  if (std::find(supported.begin(), supported.end(), Width) == supported.end()) {
    KJ_EXPECT_ERROR(kernel_not_supported, on_cuda() ? "supports only 32" : "supports only 8, 16, 32, 64",
                    q.launch(k, nd_range{128, 128}, out));
    return;
  }
  q.launch(k, nd_range{128, 128}, out);
  EXPECT_EQ(q.read(out), std::vector<int>(128, Width));
  EXPECT_EQ(k.info(q.get_device()).compile_sub_group_size, Width);
}

TEST_F(launch, a_required_sub_group_size_is_given_or_refused) {
  expect_sub_group_size<16>(q);
  expect_sub_group_size<32>(q);
  expect_sub_group_size<128>(q);
}

TEST_F(launch, each_value_of_a_constant_is_one_variant) {
  const kernel scale{"scale", [](item<1> i, constant<int> by, span<int> out, constant<bool> negate,
                                 var<int> base) { out[i] = where(negate, -by, by) * 1000 + base; }};
  const auto out = zeros(4);
  const std::uint64_t before = jit_stats().compiled;
  for (const int by : {7, 3, 7, 5, 3}) {
    for (const int base : {1, 2}) {
      q.launch(scale, range{4}, by, out, by == 5, base);
      EXPECT_EQ(q.read(out)[3], (by == 5 ? -by : by) * 1000 + base);
    }
  }
  EXPECT_EQ(jit_stats().compiled - before, 3U);
  KJ_EXPECT_ERROR(kernel_argument, "argument 4 is 4294967296, which",
                  q.launch(scale, range{4}, 1, out, false, 1LL << 32));
}

TEST_F(launch, declared_sizes_may_follow_constants) {
  const kernel tiles{"tiles", [](nd_item<1> it, span<int> out, constant<int> width) {
                       require_work_group_size({width});
                       work_group_static<int[]> tile{width};
                       tile[it.get_local_id(0)] = it.get_local_id(0);
                       group_barrier(it.get_group());
                       out[it.get_global_id(0)] = tile[width - 1];
                     }};
  const auto out = zeros(96);
  q.launch(tiles, nd_range{96, 48}, out, 48);
  EXPECT_EQ(q.read(out), std::vector<int>(96, 47));
  KJ_EXPECT_ERROR(nd_range, "required work_group_size {48}", q.launch(tiles, nd_range{96, 32}, out, 48));
  EXPECT_EQ(tiles.info(on, 64).compile_work_group_size[0], 64U);
  EXPECT_EQ(tiles.info(on, 64).local_memory_bytes, 256U);
}

TEST_F(launch, strided_views_reach_their_elements) {
  const kernel assign{"assign",
                      [](item<2> it, mdspan<int, 2> to, mdspan<const int, 2> from) { to[it] = from[it]; }};
  const buffer<int> from{q, {1, 2, 3, 4, 5, 6}};
  const auto to = zeros(8);
  q.launch(assign, range{3, 2}, strided_view{to, {3, 2}, {3, 1}}, strided_view{from, {3, 2}, {1, 3}});
  EXPECT_EQ(q.read(to), (std::vector{1, 4, 0, 2, 5, 0, 3, 6}));
}

TEST_F(launch, structs_pointers_and_pinned_memory_are_arguments) {
  const kernel place{"place", [](item<1> i, var<placement> p, ptr<const int> extra, var<half> h) {
                       p.target[i] = cast<int>(p.tag * p.scale + cast<float>(h));
                       $if (extra != nullptr) p.target[i] += extra[i];
                     }};
  const auto out = zeros(2);
  const pinned_buffer<int> extra{q, 2};
  std::iota(extra.begin(), extra.end(), 100);
  q.launch(place, range{2}, placement{4, 2.5, out.data()}, nullptr, 1);
  EXPECT_EQ(q.read(out), (std::vector{11, 11}));
  q.launch(place, range{2}, placement{4, 2.5, out.data()}, extra, 2.0);
  EXPECT_EQ(q.read(out), (std::vector{112, 113}));
  q.launch(place, range{1}, placement{0, 0, out.data()}, out.data() + 1, half{0});
  EXPECT_EQ(q.read(out), (std::vector{113, 113}));
}

TEST_F(launch, unusable_memory_is_refused) {
  const kernel clear{"clear", [](item<1> i, span<int> out) { out[i] = 0; }};
  const buffer<char> bytes{q, 16};
  KJ_EXPECT_ERROR(kernel_argument, "need an alignment of 4",
                  q.launch(clear, range{1}, view<int>{reinterpret_cast<int*>(bytes.data() + 1), 1}));
  KJ_EXPECT_ERROR(kernel_argument, "null pointer", q.launch(clear, range{1}, view<int>{nullptr, 1}));
  for (const device& each : devices()) {
    if (each == on) continue;
    queue other{each};
    KJ_EXPECT_ERROR(kernel_argument, "argument 1 is memory of another device",
                    q.launch(clear, range{1}, buffer<int>{other, 1}));
  }
}

TEST_F(launch, a_failed_assertion_is_reported_once_by_the_next_wait) {
  const auto out = zeros(64);
  {
    const kernel checked{"checked", [](item<2> it, span<int> values) {
                           $assert(it.get_linear_id() != 19);
                           values[it.get_linear_id()] = 1;
                         }};
    q.launch(checked, range{8, 8}, out);
  }
  EXPECT_TRUE(fails_with(errc::device_fault, {"checked", "work-item {2, 3}", "!= 19"}, [&] { q.wait(); }));
  q.fill(out, 5);
  EXPECT_EQ(q.read(out), std::vector<int>(64, 5));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
