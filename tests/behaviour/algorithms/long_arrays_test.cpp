// Structs that hold long arrays, which are moved in loops, in array algorithms and in kernels.
#include <algorithm>
#include <numeric>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

constexpr int length = 950;

struct record {
  std::uint8_t tag;
  unsigned cells[length];
  unsigned pair[2];
  bool operator==(const record&) const = default;
};
KJ_STRUCT(record, tag, cells, pair)

struct weights {
  int of[2];
};
KJ_STRUCT(weights, of)

record record_of(int n) {
  record made{static_cast<std::uint8_t>(n), {}, {3U * n, 7}};
  std::iota(std::begin(made.cells), std::end(made.cells), 5000U * n);
  return made;
}

/// Adds the cells, and keeps the earlier tag and the later pair. So it does not commute.
var<record> merged(const var<record>& a, const var<record>& b) {
  var<record> result = b;
  result.tag = a.tag;
  for (const auto i : loop(0, length)) result.cells[i] += a.cells[i];
  return result;
}

record merged_on_host(const record& a, record b) {
  b.tag = a.tag;
  for (int i = 0; i < length; ++i) b.cells[i] += a.cells[i];
  return b;
}

constexpr auto merge = [](const var<record>& a, const var<record>& b) { return merged(a, b); };

TEST(long_arrays, are_assigned_broadcast_and_chosen) {
  queue& q = shared_queue();
  const buffer<record> x = upload(tabulate(6, record_of));
  const buffer<record> y{q, 6};
  q.assign(strided_view{y, {3, 2}}, transposed(strided_view{x, {2, 3}}));
  EXPECT_TRUE(q.read(y) == tabulate(6, [](int n) { return record_of((n % 2 * 3) + (n / 2)); }));
  q.assign(std::tie(x, y), std::tuple{where(iota{6} < 2, y, record_of(9)), x});
  EXPECT_TRUE(q.read(x) == tabulate(6, [](int n) { return record_of(n < 2 ? 3 * n : 9); }));
  EXPECT_TRUE(q.read(y) == tabulate(6, record_of));
}

TEST(long_arrays, a_function_changes_only_its_own_copy) {
  queue& q = shared_queue();
  const buffer<record> x = upload(tabulate(40, record_of));
  const auto last = [](var<record> own) { return ++own.cells[own.tag + 900]; };
  EXPECT_EQ(q.reduce(elementwise(last, x), maximum{}).get(), (5001U * 39) + 901);
  const buffer<record> kept{q, 2};
  EXPECT_EQ(q.copy_if(kept, x, [](const var<record>& each) { return each.cells[1] % 85'000 == 1; }).get(), 3);
  EXPECT_TRUE(q.read(kept) == (std::vector{record_of(0), record_of(17)}));
}

TEST(long_arrays, are_reduced_and_scanned_in_order) {
  queue& q = shared_queue();
  const std::vector<record> values = tabulate(21, record_of);
  std::vector<record> sums(21);
  const buffer<record> x = upload(values);
  std::partial_sum(values.begin(), values.end(), sums.begin(), merged_on_host);
  EXPECT_TRUE(q.reduce(x, merge).get() == sums.back());
  const auto of_row = [&](int n) {
    return std::accumulate(&values[(7 * n) + 1], &values[7 * n] + 7, values[7 * n], merged_on_host);
  };
  EXPECT_TRUE(q.read(q.reduce(strided_view{x, {3, 7}}, merge, along{1}).elements()) == tabulate(3, of_row));
  const buffer<record> out{q, 21};
  q.inclusive_scan(out, x, merge);
  EXPECT_TRUE(q.read(out) == sums);
  q.exclusive_scan(x, x, merge, record_of(50));
  EXPECT_TRUE(q.read(x) == tabulate(21, [&](int n) {
                return n == 0 ? record_of(50) : merged_on_host(record_of(50), sums[n - 1]);
              }));
}

const auto in_every_way = [](nd_item<1> it, span<record> out, span<const record> in, var<record> given) {
  const auto i = it.get_global_id(0);
  const function pick{[](const var<record>& x, var<bool> is_early) {
    $if (is_early) $return_value(merged(x, x));
    return var<record>{record_of(8)};
  }};
  given.cells[i] = 1;
  out[4 * i] = where(i < 1, in[i << 40], given);
  out[4 * i + 1] = $cond(i < 1, merged(given, in[0]), in[1]);
  out[4 * i + 2] = pick(in[1], i < 1);
  out[4 * i + 3] = permute_group_by_xor(it.get_sub_group(), in[i], 1);
};

TEST(long_arrays, pass_through_arguments_choices_functions_and_shuffles) {
  const auto changed = [](int n) {
    record given = record_of(5);
    given.cells[n] = 1;
    return given;
  };
  const std::vector<record> got =
      output_of<record>(8, nd_range{2, 2}, in_every_way, upload(tabulate(2, record_of)), record_of(5));
  const std::vector expected{record_of(0),
                             merged_on_host(changed(0), record_of(0)),
                             merged_on_host(record_of(1), record_of(1)),
                             record_of(1),
                             changed(1),
                             record_of(1),
                             record_of(8),
                             record_of(0)};
  for (std::size_t n = 0; n < expected.size(); ++n) EXPECT_TRUE(got[n] == expected[n]) << n;
}

TEST(short_arrays, are_read_only_in_the_arm_that_is_taken) {
  const auto got = output_of<int>(
      2, range{2},
      [](item<1> i, span<int> out, span<const weights> in) {
        out[i] = where(i < 1, in[i << 40], weights{{3, 4}}).of[1];
      },
      upload(std::vector{weights{{1, 2}}}));
  EXPECT_EQ(got, (std::vector{2, 4}));
}

TEST(short_arrays, serve_as_numbers_in_a_transposing_assignment) {
  const strided_view out{zeros<int>(400), {20, 20}};
  const auto weigh = [](var<int> x, const var<weights>& w) { return w.of[x % 2]; };
  shared_queue().assign(
      out, elementwise(weigh, transposed(strided_view{upload(counting(400)), {20, 20}}), weights{{5, 6}}));
  EXPECT_EQ(shared_queue().read(out.elements()), tabulate(400, [](int n) { return 5 + (n / 20 % 2); }));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
