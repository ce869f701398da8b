// Indices are 64 bits wide, and nothing is assumed about where arguments point.
#include <array>
#include <cstdint>

#include "tests/support/kernels.hpp"

namespace {

struct lookup {
  char tag;
  kerjit::vec<float, 4> rows[3];
  std::int16_t steps[3][50];
};
KJ_STRUCT(lookup, tag, rows, steps)

struct [[gnu::packed]] message {
  char tag;
  double grid[2][2];
  int length;
};
KJ_STRUCT(message, tag, grid, length)

}  // namespace

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using i64 = std::int64_t;
using ints = std::vector<int>;

TEST(large_memory, one_kernel_fills_a_small_buffer_and_one_past_4_gib) {
  queue& q = shared_queue();
  const kernel fill{"fill", [](item<1> i, span<std::uint8_t> out) { out[i] = i % 251; }};
  const buffer<std::uint8_t> small{q, 1000};
  q.launch(fill, range{small.size()}, small);
  EXPECT_EQ(q.read(small), tabulate(1000, [](int n) { return static_cast<std::uint8_t>(n % 251); }));

  constexpr i64 half_way = i64{1} << 31;
  const buffer<std::uint8_t> large{q, (2 * half_way) + 5};
  q.launch(fill, range{large.size()}, large);
  const auto at = [&](i64 index) { return q.read(large.subspan(index, 1))[0]; };
  EXPECT_EQ((ints{at(half_way - 1), at(half_way), at(2 * half_way), at((2 * half_way) + 4)}),
            (ints{186, 187, 123, 127}));

  // A range of three items can reach as far, through a pointer or a stride.
  const auto reach = [](item<1> i, span<int> out, ptr<const std::uint8_t> bytes,
                        mdspan<const std::uint8_t, 1> far) { out[i] = 1000 * bytes[i * half_way] + far[i]; };
  EXPECT_EQ(output_of<int>(3, range{3}, reach, large, strided_view{large, {3}, {half_way}}),
            (ints{0, 187'187, 123'123}));
}

TEST(indices, may_pass_through_numbers_beyond_32_bits) {
  constexpr int count = 70'001;
  const auto mixed = [](auto i, auto size, auto far) {
    return std::array{i * i % size, i * size / (size + 1), (i * 3'000'000'019 >> 33) % size, (i + far) - far,
                      (size - 1 - i) * 65'536 / 65'536};
  };
  const auto got = output_of<i64>(
      count, range{count},
      [&](item<1> i, span<i64> out, span<const int> in, var<i64> far) {
        var<i64> digits;
        for (const var<i64>& index : mixed(var<i64>{i}, in.size(), far)) digits = digits * 1009 + in[index];
        out[i] = digits;
      },
      upload(counting(count)), (i64{1} << 40) - 7);
  EXPECT_TRUE(got == tabulate(count, [&](i64 i) {
                i64 digits = 0;
                for (const i64 index : mixed(i, i64{count}, i64{0})) digits = digits * 1009 + index;
                return digits;
              }));
}

TEST(indices, wrap_when_they_are_unsigned_or_narrow) {
  const auto wrapped = [](item<1> i, span<int> out, span<const int> in, var<unsigned> last) {
    const var<unsigned> before = last + cast<unsigned>(i);
    out[i] = in[before + 1] + 1000 * in[cast<std::uint8_t>(i + 250)] +
             1'000'000 * (in.data() + 128)[cast<std::int8_t>(i)];
  };
  EXPECT_EQ(output_of<int>(300, range{300}, wrapped, upload(counting(300)), ~0U), tabulate(300, [](int i) {
              return i + (1000 * ((i + 250) % 256)) + (1'000'000 * ((i + 128) % 256));
            }));
}

TEST(aliasing, a_second_load_sees_a_store_through_another_argument) {
  queue& q = shared_queue();
  const kernel again{"again", [](item<1> i, span<const int> in, span<int> out, span<int> res) {
                       out[i] = in[i] + 1;
                       res[i] = in[i];
                     }};
  const buffer<int> in = upload(ints(1000, 5));
  const buffer<int> res = zeros<int>(1000);
  q.launch(again, range{1000}, in, zeros<int>(1000), res);
  EXPECT_EQ(q.read(res), ints(1000, 5));
  q.launch(again, range{1000}, in, in, res);
  EXPECT_EQ(q.read(res), ints(1000, 6));
}

TEST(aliasing, views_may_start_at_any_element) {
  queue& q = shared_queue();
  const kernel doubling{"doubling",
                        [](item<1> i, span<float> out, span<const float> in) { out[i] = 2 * in[i]; }};
  const buffer<float> in = upload(tabulate(1004, [](int j) { return static_cast<float>(j); }));
  const auto expect_doubled = [&](int from, int to) {
    const buffer<float> out = upload(std::vector<float>(1012, -1));
    q.launch(doubling, range{1001}, out.subspan(to, 1001), in.subspan(from, 1001));
    EXPECT_EQ(q.read(out), tabulate(1012, [&](int j) {
                return static_cast<float>(j >= to && j < to + 1001 ? 2 * (j - to + from) : -1);
              }));
  };
  for (int start = 0; start < 4; ++start) {
    expect_doubled(start, 4 + start);
    expect_doubled(start, 4);
  }
}

TEST(aliasing, views_that_share_one_element_are_not_disjoint) {
  queue& q = shared_queue();
  const kernel copy{"copy", [](item<1> /*i*/, span<int> out, span<const int> in) {
                      for (const auto k : loop(0, out.size())) out[k] = in[k] + 100;
                    }};
  for (const int distance : {8, 7, 1, 8}) {
    ints expected = counting(16);
    const buffer<int> memory = upload(expected);
    q.launch(copy, range{1}, memory.subspan(distance, 8), memory.subspan(0, 8));
    for (int k = 0; k < 8; ++k) expected[distance + k] = expected[k] + 100;
    EXPECT_EQ(q.read(memory), expected) << distance;
  }
}

TEST(aliasing, a_stride_of_zero_or_below_is_followed) {
  const auto folded = [](item<1> /*i*/, span<int> out, mdspan<int, 2> repeated) {
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 4; ++column) repeated(row, column) += row + 1;
    }
    const mdspan<const int, 1> backwards{repeated.data() + 3, {4}, {-1}};
    for (int k = 0; k < 4; ++k) out[k] = backwards(k);
  };
  EXPECT_EQ(output_of<int>(4, range{1}, folded, strided_view{upload(counting(4)), {3, 4}, {0, 1}}),
            (ints{9, 8, 7, 6}));
}

TEST(alignment, a_packed_member_stays_packed_in_a_function_and_with_a_hint) {
  const function corner{[](const var<message>& m, var<int> k) { return m.grid[k][k]; }};
  const function scaled{
      [&](const var<message>& m, var<int> k) { return corner(m, k) * load(m.length, cache_hint::global); }};
  const auto read = [&](item<1> i, span<double> out, span<const message> in) {
    out[i] = scaled(in[i], i) + load(in[i].length, cache_hint::streaming);
  };
  EXPECT_EQ(output_of<double>(2, range{2}, read, upload(std::vector(2, message{1, {{2, 3}, {4, 5}}, 10}))),
            (std::vector<double>{30, 60}));
}

TEST(aliasing, each_item_has_its_own_copy_of_an_arguments_arrays) {
  lookup given{1, {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}}, {}};
  for (int n = 0; n < 150; ++n) given.steps[n / 50][n % 50] = static_cast<std::int16_t>(-n);
  const auto read = [](item<1> i, span<int> out, var<lookup> table) {
    const auto row = table.rows[i % 3];
    out[i] = 1000 * (row[0] + row[1] + row[2] + row[3]) + table.steps[i / 50][i % 50];
  };
  const auto changed = [&](item<1> i, span<int> out, var<lookup> table) {
    table.steps[i / 50][(i + 1) % 50] = 7;
    table.rows[1][0] = table.rows[0][0];
    read(i, out, table);
  };
  EXPECT_EQ(output_of<int>(150, range{150}, read, given),
            tabulate(150, [](int i) { return (1000 * (10 + (16 * (i % 3)))) - i; }));
  EXPECT_EQ(output_of<int>(150, range{150}, changed, given),
            tabulate(150, [](int i) { return (1000 * std::array{10, 22, 42}.at(i % 3)) - i; }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
