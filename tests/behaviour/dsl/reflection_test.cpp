// What Boost.Hana knows: the members of described structs, and the entries of property lists.
#include <boost/hana/at_key.hpp>
#include <boost/hana/equal.hpp>
#include <boost/hana/for_each.hpp>

#include <array>
#include <string>

#include "tests/support/kernels.hpp"

namespace reflected {

struct cell {
  int tag;
  std::array<float, 3> position;
  std::array<std::array<short, 2>, 2> corners;
};
KJ_STRUCT(cell, tag, position, corners)

struct interval {
  float low, high;
};
KJ_STRUCT(interval, low, high)

}  // namespace reflected

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using reflected::cell;
using reflected::interval;
namespace hana = boost::hana;

TEST(described_structs, are_hana_structs) {
  static_assert(hana::Struct<cell>::value);
  static_assert(hana::Struct<var<cell>>::value);
  static_assert(!hana::Struct<range<1>>::value);
  interval x{1, 2};
  std::string text;
  hana::for_each(x, [&](auto member) {
    text += hana::first(member).c_str() + std::to_string(static_cast<int>(hana::second(member)));
  });
  EXPECT_EQ(text, "low1high2");
  hana::at_key(x, hana::string_c<'l', 'o', 'w'>) = 0;
  EXPECT_TRUE(hana::equal(x, interval{0, 2}));

  const auto doubled = run_once<interval>(1, [&](span<interval> out) {
    out[0] = interval{3, 4};
    hana::for_each(hana::accessors<var<interval>>(), [&](auto member) { hana::second(member)(out[0]) *= 2; });
  });
  EXPECT_TRUE(hana::equal(doubled[0], interval{6, 8}));
}

TEST(described_structs, take_std_array_members) {
  const cell given{7, {1, 2, 3}, {{{4, 5}, {6, 7}}}};
  const auto cells = output_of<cell>(
      3, range{3},
      [](item<1> i, span<cell> out, var<cell> model, var<std::array<float, 3>> shift) {
        var<cell> changed = model;
        changed.position[i] += shift[i] + shift.back();
        changed.corners[i % 2].fill(1);
        for (auto& corner : changed.corners[i % 2]) corner = -corner;
        out[i] = where(i < 2, changed, model);
        $if (i == 2) out[i].position = std::array<float, 3>{9, 8, 7};
      },
      given, std::array<float, 3>{10, 20, 30});
  EXPECT_TRUE(hana::equal(cells[0], cell{7, {41, 2, 3}, {{{-1, -1}, {6, 7}}}}));
  EXPECT_TRUE(hana::equal(cells[1], cell{7, {1, 52, 3}, {{{4, 5}, {-1, -1}}}}));
  EXPECT_TRUE(hana::equal(cells[2], cell{7, {9, 8, 7}, given.corners}));
}

TEST(property_lists, are_maps_by_key) {
  constexpr properties declared{work_group_size<4, 8>, fast_math, sub_group_size<16>};
  using list = decltype(declared);
  static_assert(list::has_property<fast_math_key>() && !list::has_property<max_work_group_size_key>());
  static_assert(list::get_property<sub_group_size_key>().value == 16);
  static_assert(declared.get_property<work_group_size_key>()[1] == 8);
  static_assert(!properties<>::has_property<fast_math_key>());

  const properties launched{global_offset{3, 5}, use_root_sync, work_group_scratch_size{256}};
  EXPECT_TRUE(launched.has_property<use_root_sync_key>());
  EXPECT_FALSE(launched.has_property<cluster_size_key>());
  EXPECT_EQ(launched.get_property<global_offset_key>()[1], 5);
  EXPECT_EQ(launched.get_property<work_group_scratch_size_key>().value, 256U);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
