// reducer<T, Op> parameters.
#include <kerjit/kerjit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using std::int64_t;

class reducers : public testing::Test {
 protected:
  template <class T>
  T only(const buffer<T>& result) {
    return q.read(result)[0];
  }

  queue& q = shared_queue();
  buffer<int64_t> total{q, std::vector<int64_t>{-1}};
};

/// Adds 1 to n, if each item reads its own id.
const auto& add_ids() {
  static const kernel k{"add_ids", [](item<1> i, reducer<int64_t> sum) { sum.combine(i + 1); }};
  return k;
}

constexpr int64_t triangle(int64_t n) { return n * (n + 1) / 2; }

TEST_F(reducers, count_every_item_of_a_range_once) {
  for (const int64_t n : {0, 1, 33, 1000, 70'001, 1'100'017}) {
    q.launch(add_ids(), range{n}, total);
    EXPECT_EQ(only(total), triangle(n)) << n;
  }
}

TEST_F(reducers, of_each_built_in_kind_share_a_sweep) {
  const kernel sweep{"sweep", [](item<2> it, mdspan<float, 2> to, mdspan<const float, 2> from,
                                 reducer<double> sum, reducer<float, maximum> largest,
                                 reducer<std::int8_t, minimum> least, reducer<bool, logical_or> any,
                                 reducer<unsigned, bit_xor> parity, reducer<float, multiplies> product) {
                       const auto& x = from[it];
                       to[it] = x + 1;
                       sum.combine(x);
                       largest.combine(x);
                       least.combine(cast<std::int8_t>(x));
                       any.combine(x == 90);
                       parity.combine(cast<unsigned>(it.get_linear_id()));
                       KJ_IF (it.get_id(0) == 3 && it.get_id(1) < 10) product.combine(2);
                     }};
  constexpr int rows = 67;
  constexpr int columns = 1031;
  std::vector<float> host(std::size_t{rows} * columns);
  unsigned expected_parity = 0;
  for (unsigned n = 0; n < host.size(); expected_parity ^= n++) host[n] = static_cast<float>(n % 23) + 5;
  host.back() = 90;
  host[777] = 2;
  const buffer from{q, host};
  const buffer<float> to{q, host.size()};
  const buffer<double> sum{q, 1};
  const buffer<float> floats{q, 2};
  const buffer<std::int8_t> least{q, 1};
  const buffer<bool> any{q, 1};
  const buffer<unsigned> parity{q, 1};
  const auto launch = [&](int height) {
    q.launch(sweep, range{height, columns}, strided_view{to, {rows, columns}},
             strided_view{from, {rows, columns}}, sum, floats.subspan(0, 1), least, any, parity,
             floats.subspan(1, 1));
  };
  launch(rows);
  EXPECT_EQ(only(sum), std::accumulate(host.begin(), host.end(), 0.0));
  EXPECT_EQ(q.read(floats), (std::vector{90.0F, 1024.0F}));
  EXPECT_EQ(only(least), 2);
  EXPECT_TRUE(only(any));
  EXPECT_EQ(only(parity), expected_parity);
  EXPECT_EQ(q.read(to).back(), 91);

  q.fill(from.subspan(5000, 1), std::numeric_limits<float>::quiet_NaN());
  launch(rows - 1);
  EXPECT_TRUE(std::isnan(q.read(floats)[0]));
  EXPECT_FALSE(only(any));

  launch(0);
  EXPECT_EQ(q.read(floats), (std::vector{-std::numeric_limits<float>::infinity(), 1.0F}));
  EXPECT_EQ(only(least), 127);
}

TEST_F(reducers, follow_loops_and_early_returns) {
  const kernel uneven{"uneven", [](item<3> it, reducer<int64_t> sum, constant<bool> is_used) {
                        KJ_IF (!is_used) KJ_RETURN;
                        const auto id = it.get_linear_id();
                        for (const auto pass : loop(0, id % 5)) {
                          sum.combine(pass + 1);
                          KJ_IF (id % 7 == pass) KJ_RETURN;
                        }
                        sum.combine(id);
                      }};
  int64_t expected = 0;
  for (int64_t id = 0; id < int64_t{13} * 37 * 101; ++id)
    expected += id % 7 < id % 5 ? triangle((id % 7) + 1) : triangle(id % 5) + id;
  q.launch(uneven, range{13, 37, 101}, total, true);
  EXPECT_EQ(only(total), expected);
  q.launch(uneven, range{13, 37, 101}, total, false);
  EXPECT_EQ(only(total), 0);
}

TEST_F(reducers, work_in_groups_of_any_size_whose_items_return_before_or_after_a_barrier) {
  const kernel grouped{"grouped", [](nd_item<2> it, reducer<int64_t> sum, constant<bool> returns_first) {
                         work_group_static<int> shared;
                         const auto own = it.get_local_linear_id();
                         sum.combine(1);
                         KJ_IF (own == 0) shared = 1000;
                         KJ_IF (returns_first && own % 3 == 1) KJ_RETURN;
                         group_barrier(it.get_group());
                         KJ_IF (own % 3 == 1) KJ_RETURN;
                         sum.combine(var<int>{shared});
                       }};
  const int64_t rows = on_cuda() ? 70'001 : 31;  // More than a CUDA grid has.
  for (const bool returns_first : {false, true}) {
    q.launch(grouped, nd_range{{5 * rows, 9 * 29}, {5, 9}}, total, returns_first);
    EXPECT_EQ(only(total), rows * 29 * (45 + (30 * 1000))) << returns_first;
  }
}

TEST_F(reducers, work_beside_the_root_groups_collectives) {
  const kernel spread{"spread", [](nd_item<1> it, reducer<int64_t> sum) {
                        sum.combine(reduce_over_group(it.get_root_group(), 1, plus{}));
                      }};
  q.launch(spread, nd_range{4 * 64, 64}, properties{use_root_sync}, total);
  EXPECT_EQ(only(total), 256 * 256);
}

struct interval {
  float low;
  float high;
};
KJ_STRUCT(interval, low, high)

struct hull {
  static interval identity() { return {1e30F, -1e30F}; }
  var<interval> operator()(const var<interval>& a, const var<interval>& b) const {
    var<interval> both = a;
    both.low = min(a.low, b.low);
    both.high = max(a.high, b.high);
    return both;
  }
};

TEST_F(reducers, take_structs_with_the_users_operator_and_vecs) {
  const kernel bound{"bound", [](item<1> i, reducer<interval, hull> all, reducer<vec<int, 2>> counts) {
                       var<interval> own;
                       own.low = own.high = cast<float>(i) - 7;
                       all.combine(own);
                       counts.combine(var<vec<int, 2>>{1, 2});
                     }};
  const buffer<interval> all{q, 1};
  const buffer<vec<int, 2>> counts{q, 1};
  q.launch(bound, range{50'000}, all, counts);
  EXPECT_EQ(only(all).low, -7);
  EXPECT_EQ(only(all).high, 49'992);
  EXPECT_EQ(only(counts)[1], 100'000);
  q.launch(bound, range{0}, all, counts);
  EXPECT_EQ(only(all).low, 1e30F);
}

TEST_F(reducers, of_a_grid_count_each_point_of_rows_that_span_several_runs) {
  const kernel mark{"mark", [](item<2> it, mdspan<std::uint8_t, 2> seen, reducer<int64_t> sum,
                               reducer<float> inexact, reducer<vec<int, 2>> counts) {
                      seen[it] = 1;
                      KJ_IF (it[1] == 7) KJ_RETURN;
                      sum += it[1];
                      inexact += 1.0F / (it[0] + it[1]);
                      counts += var<vec<int, 2>>{1, it[0]};
                    }};
  constexpr int rows = 41;
  constexpr int columns = 9001;
  const ndarray<std::uint8_t, 2> seen{q, {rows, columns + 1}};
  const buffer<float> inexact{q, 8};
  const buffer<vec<int, 2>> counts{q, 1};
  for (std::size_t run = 0; run < inexact.size(); ++run) {
    q.launch(mark, range{rows, columns}, properties{global_offset{0, 1}}, seen, total,
             inexact.subspan(run, 1), counts);
    ASSERT_EQ(only(total), rows * (triangle(columns) - 7));
    ASSERT_EQ(only(counts), (vec<int, 2>{rows * (columns - 1), int{triangle(rows - 1)} * (columns - 1)}));
  }
  EXPECT_EQ(q.read(inexact), std::vector(inexact.size(), only(inexact)));
}

TEST_F(reducers, give_the_same_bits_directly_in_batches_and_in_graphs) {
  const kernel add{"add", [](item<1> i, span<const float> x, reducer<float> sum) { sum.combine(x[i]); }};
  std::vector<float> host(300'007);
  for (std::size_t n = 0; n < host.size(); ++n) host[n] = 1 / static_cast<float>(1 + (n * 7919 % 1009));
  const buffer x{q, host};
  constexpr int runs = 12;
  const buffer<float> sums{q, runs};
  const auto launch = [&](int run) { q.launch(add, range{host.size()}, x, sums.subspan(run, 1)); };
  q.precompile([&] { launch(0); }).wait();
  for (int run = 0; run < 3; ++run) launch(run);
  for (int run = 3; run < 9; run += 2) {
    q.batch([&] {
      launch(run);
      launch(run + 1);
    });
  }
  const graph recorded = q.record([&] {
    for (int run = 9; run < runs; ++run) launch(run);
  });
  q.launch(recorded);
  q.launch(recorded);
  const std::vector<float> found = q.read(sums);
  EXPECT_EQ(found, std::vector(runs, found[0]));
  EXPECT_NEAR(found[0] / std::accumulate(host.begin(), host.end(), 0.0), 1, 1e-5);
}

TEST_F(reducers, of_threads_that_share_a_queue_stay_apart) {
  const auto count = [&](int64_t n) {
    const buffer<int64_t> results{q, 50};
    for (std::size_t run = 0; run < results.size(); ++run)
      q.launch(add_ids(), range{n}, results.subspan(run, 1));
    EXPECT_EQ(q.read(results), std::vector(results.size(), triangle(n)));
  };
  const std::jthread other{count, 3000};
  count(5000);
}

TEST_F(reducers, write_their_result_after_the_kernel_has_read_it) {
  const kernel again{
      "again", [](item<1>, span<const int64_t> before, reducer<int64_t> sum) { sum.combine(before[0]); }};
  q.launch(again, range{100'000}, total, total);
  EXPECT_EQ(only(total), -100'000);
}

TEST_F(reducers, need_a_result_of_one_element) {
  KJ_EXPECT_ERROR(kernel_argument, "argument 1 is a reducer's result, so it needs one element, not 2",
                  q.launch(add_ids(), range{5}, buffer<int64_t>{q, 2}));
  const kernel two{"two", [](item<1> /*i*/, reducer<int64_t> /*first*/, reducer<int64_t> /*second*/) {}};
  KJ_EXPECT_ERROR(kernel_argument, "arguments 1 and 2 are two reducers' results",
                  q.launch(two, range{5}, total, total));
  KJ_EXPECT_ERROR(nd_range, "is negative", q.launch(add_ids(), range{-5}, total));
  EXPECT_EQ(only(total), -1);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
