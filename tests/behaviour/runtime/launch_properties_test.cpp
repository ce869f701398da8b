// Work-group memory of all three kinds, clusters and the root group, as a launch provides them.
#include <kerjit/kerjit.hpp>

#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class launch_properties : public testing::Test {
 protected:
  queue q = shared_queue();
  device on = q.get_device();
};

properties<work_group_scratch_size> scratch(std::size_t size_bytes) {
  return properties{work_group_scratch_size{size_bytes}};
}

TEST_F(launch_properties, scratch_has_one_address_whatever_its_type) {
  const kernel exchange{"exchange", [](nd_item<1> it, span<int> out, local_span<int> through) {
                          const auto id = it.get_local_id(0);
                          const auto rows = get_work_group_scratch_memory<int>();
                          for (const auto row : loop(0, 16)) rows[row * 32 + id] = id;
                          group_barrier(it.get_group());
                          const auto alias = get_work_group_scratch_memory<unsigned>();
                          through[id] = cast<int>(alias[15 * 32 + (id ^ 1)] ^ 1U) + 1;
                          group_barrier(it.get_group());
                          out[it.get_global_id(0)] = through[id];
                        }};
  const buffer<int> out{q, 128};
  q.launch(exchange, nd_range{128, 32}, scratch(16 * 32 * sizeof(int)), out, local_count{32});
  const std::vector<int> result = q.read(out);
  for (int n = 0; n < 128; ++n) ASSERT_EQ(result[n], n % 32 + 1);
}

TEST_F(launch_properties, scratch_needs_a_size_on_every_launch_but_a_size_needs_no_use) {
  const auto helper = [] { return get_work_group_scratch_memory<int>(); };
  const kernel uses{"uses", [&](nd_item<1> it, span<int> out) {
                      helper()[it.get_local_id(0)] = it.get_local_id(0);
                      group_barrier(it.get_group());
                      out[it.get_local_id(0)] = helper()[1 - it.get_local_id(0)];
                    }};
  const kernel ignores{"ignores", [](item<1> i, span<int> out) { out[i] += 10; }};
  const buffer<int> out{q, 2};
  q.launch(uses, nd_range{2, 2}, scratch(8), out);
  KJ_EXPECT_ERROR(memory_allocation, "no work_group_scratch_size", q.launch(uses, nd_range{2, 2}, out));
  q.launch(ignores, range{2}, scratch(60'000), out);
  EXPECT_EQ(q.read(out), (std::vector{11, 10}));
}

TEST_F(launch_properties, static_and_scratch_memory_fill_the_device_to_the_byte) {
  const kernel sum{"sum", [](nd_item<1> it, span<int> out, var<int> size) {
                     work_group_static<int[4]> totals;
                     const auto id = it.get_local_id(0);
                     const auto bytes = get_work_group_scratch_memory<std::uint8_t>();
                     $if (id < 4) totals[id] = 0;
                     for (const auto n : loop(id, size, 64)) bytes[n] = 1;
                     group_barrier(it.get_group());
                     for (const auto n : loop(63 - id, size, 64))
                       atomic_ref{totals[id % 4]}.fetch_add(bytes[n]);
                     group_barrier(it.get_group());
                     $if (id == 0) out[0] = totals[0] + totals[1] + totals[2] + totals[3];
                   }};
  const buffer<int> out{q, 1};
  const std::size_t most = on.local_memory_bytes() - sum.info(on).local_memory_bytes;
  for (const std::size_t size : std::vector<std::size_t>{1024, 49152, 49153, 65536, most, 1024}) {
    q.launch(sum, nd_range{64, 64}, scratch(size), out, size);
    EXPECT_EQ(q.read(out)[0], static_cast<int>(size));
  }
  const std::string needed = std::to_string(on.local_memory_bytes() + 1) + " bytes";
  const std::string available = "has " + std::to_string(on.local_memory_bytes());
  EXPECT_TRUE(fails_with(errc::memory_allocation, {needed, available},
                         [&] { q.launch(sum, nd_range{64, 64}, scratch(most + 1), out, 0); }));
  KJ_EXPECT_ERROR(memory_allocation, "work-group memory",
                  q.launch(sum, nd_range{64, 64}, scratch(SIZE_MAX), out, 0));
  EXPECT_GE(sum.suggested_work_group_size(on, most), 1U);
  EXPECT_EQ(sum.suggested_work_group_size(on, most + 1), 0U);
}

TEST_F(launch_properties, a_kernel_with_many_registers_runs_in_the_groups_that_it_can) {
  constexpr int count = 96;
  const auto rotate = [](const var<std::int64_t>& i, span<unsigned> out, const var<int>& rounds) {
    std::vector<var<unsigned>> held;
    held.reserve(count);
    for (int n = 0; n < count; ++n) held.emplace_back(i + n);
    unroll(1);
    for (const auto round : loop(0, rounds)) {
      for (int n = 0; n < count; ++n) held[n] += held[(n + 1) % count] ^ round;
    }
    for (const var<unsigned>& each : held) out[i] ^= each;
  };
  const kernel plain{"plain",
                     [&](item<1> i, span<unsigned> out, var<int> rounds) { rotate(i, out, rounds); }};
  const auto in_groups = [&](nd_item<1> it, span<unsigned> out, var<int> rounds) {
    rotate(it.get_global_id(0), out, rounds);
  };
  const kernel grouped{"grouped", in_groups};
  const auto results = [&](const auto& k, const auto&... launch) {
    const buffer<unsigned> out{q, std::vector<unsigned>(1024)};
    q.launch(k, launch..., out, 3);
    return q.read(out);
  };
  std::array<unsigned, count> first{};
  std::iota(first.begin(), first.end(), 0);
  for (unsigned step = 0; step < 3 * count; ++step)
    first.at(step % count) += first.at((step + 1) % count) ^ (step / count);

  const std::vector<unsigned> expected = results(plain, range{1024}, properties{work_group_size_hint{1024}});
  EXPECT_EQ(expected[0], std::accumulate(first.begin(), first.end(), 0U, std::bit_xor{}));
  EXPECT_EQ(results(kernel{"bounded", properties{max_linear_work_group_size<1024>}, in_groups},
                    nd_range{1024, 1024}),
            expected);
  if (!on_cuda()) return;
  const std::size_t most = grouped.info(on).max_work_group_size;
  EXPECT_TRUE(fails_with(errc::nd_range, {"registers", "can have " + std::to_string(most) + " items"},
                         [&] { results(grouped, nd_range{1024, 1024}); }));
  EXPECT_EQ(results(grouped, nd_range{1024, std::bit_floor(most)}), expected);
}

TEST_F(launch_properties, each_variant_is_held_to_the_devices_memory) {
  const kernel ends{"ends",
                    [](nd_item<1> /*it*/, span<int> out, constant<std::int64_t> bytes, var<int> first) {
                      work_group_static<char[]> memory{bytes};
                      memory[first] = 3;
                      memory[bytes - 1 - first] = 4;
                      out[0] = memory[0] * memory[bytes - 1];
                    }};
  const buffer<int> out{q, 1};
  const std::size_t most = on.local_memory_bytes();
  EXPECT_TRUE(fails_with(errc::memory_allocation, {"needs", "has " + std::to_string(most)},
                         [&] { q.launch(ends, nd_range{1, 1}, out, most + 1, 0); }));
  for (const std::size_t bytes : {most, std::size_t{2}}) {
    q.fill(out, 0);
    q.launch(ends, nd_range{1, 1}, out, bytes, 0);
    EXPECT_EQ(q.read(out)[0], 12);
  }
}

TEST_F(launch_properties, static_memory_can_exceed_48_kib) {
  const kernel big{"big", [](nd_item<1> it, span<int> out) {
                     work_group_static<int[15'000]> table;
                     const auto id = it.get_local_id(0);
                     const auto extra = get_work_group_scratch_memory<int>();
                     for (const auto n : loop(id, 15'000, 32)) table[n] = n;
                     extra[id] = 1;
                     group_barrier(it.get_group());
                     out[id] = table[14'999 - id] + table[id] + extra[31 - id];
                   }};
  const buffer<int> out{q, 32};
  q.launch(big, nd_range{32, 32}, scratch(128), out);
  EXPECT_EQ(q.read(out), std::vector<int>(32, 15'000));
}

TEST_F(launch_properties, local_spans_are_aligned_apart_and_padded) {
  const kernel layout{"layout", [](nd_item<1> it, span<double> out, local_span<std::uint8_t> bytes,
                                   local_span<double> reals, local_span<vec<float, 4>> wide) {
                        $if (it.get_local_id(0) == 0) {
                          for (int n = 0; n < 3; ++n) bytes[n] = n + 1;
                          for (int n = 0; n < 4; ++n) reals[n] = n + 0.5;
                          wide[0] = vec<float, 4>{-1, -1, -1, -1};
                        }
                        group_barrier(it.get_group());
                        $if (it.get_local_id(0) == 1) {
                          out[0] = bytes[0] + bytes[1] + bytes[2];
                          out[1] = reals[0] + reals[1] + reals[2] + reals[3];
                          out[2] = cast<double>(reals.data().bits() % 8 + wide.data().bits() % 16);
                          out[3] = cast<double>(wide.size());
                        }
                      }};
  const buffer<double> out{q, 4};
  const auto run = [&](auto wide_count) {
    q.launch(layout, nd_range{2, 2}, out, local_count{3}, local_count{4}, local_count{wide_count});
  };
  run(1);
  EXPECT_EQ(q.read(out), (std::vector{6.0, 8.0, 0.0, 1.0}));
  // 3 bytes, 5 of padding, 32 bytes and 8 of padding come first.
  const std::size_t most = (on.local_memory_bytes() - 48) / 16;
  run(most);
  EXPECT_EQ(q.read(out)[3], static_cast<double>(most));
  KJ_EXPECT_ERROR(memory_allocation, std::to_string(48 + 16 * (most + 1)) + " bytes", run(most + 1));
  KJ_EXPECT_ERROR(memory_allocation, "work-group memory", run(std::int64_t{1} << 60));
  KJ_EXPECT_ERROR(kernel_argument, "argument 4 is a local_count of -1", run(-1));
}

template <class T>
void expect_swap(queue& q, T a, T b) {
  const kernel swap{"swap", [](nd_item<1> it, span<T> values, local_span<T> none, local_span<T> held) {
                      const span<const T> alias = held;
                      held[it.get_local_id(0) + none.size()] = values[it.get_local_id(0)];
                      group_barrier(it.get_group());
                      values[it.get_local_id(0)] = alias[1 - it.get_local_id(0)];
                    }};
  const buffer<T> values{q, {a, b}};
  q.launch(swap, nd_range{2, 2}, values, local_count{0}, local_count{2});
  EXPECT_TRUE(q.read(values) == (std::vector{b, a})) << sizeof(T) << " bytes";
}

TEST_F(launch_properties, local_spans_hold_any_type_and_may_be_empty) {
  std::array<int, 2> targets{};
  expect_swap<std::int8_t>(q, 1, 2);
  expect_swap(q, half{1.5}, half{2.5});
  expect_swap(q, targets.data(), targets.data() + 1);
}

TEST_F(launch_properties, each_group_has_its_own_static_memory) {
  const kernel broadcast{"broadcast", [](nd_item<1> it, span<int> out) {
                           work_group_static<int> leaders;
                           work_group_static<int[2][16]> ids;
                           const auto id = it.get_local_id(0);
                           $if (id == 0) leaders = cast<int>(it.get_group(0)) * 100;
                           ids[id / 16][id % 16] = id;
                           group_barrier(it.get_group());
                           out[it.get_global_id(0)] = leaders + ids[id / 16][id % 16 ^ 1];
                         }};
  const buffer<int> out{q, 128};
  q.launch(broadcast, nd_range{128, 32}, out);
  const std::vector<int> result = q.read(out);
  for (int n = 0; n < 128; ++n) ASSERT_EQ(result[n], n / 32 * 100 + (n % 32 ^ 1));
  KJ_EXPECT_ERROR(invalid, "kernel", work_group_static<int>{});
}

TEST_F(launch_properties, a_range_kernel_takes_no_local_span) {
  KJ_EXPECT_ERROR(
      kernel_argument, "local_span",
      q.launch(kernel{"k", [](item<1> i, local_span<int> tile) { tile[i] = 0; }}, range{4}, local_count{4}));
}

TEST_F(launch_properties, the_largest_root_group_meets_at_its_barrier) {
  const kernel mirror{"mirror", [](nd_item<1> it, span<int> ids, span<int> sums) {
                        const auto id = it.get_global_id(0);
                        ids[id] = cast<int>(id);
                        group_barrier(it.get_root_group());
                        sums[id] = ids[id] + ids[ids.size() - 1 - id];
                      }};
  const std::size_t groups = mirror.max_work_groups(on, 64);
  ASSERT_GE(groups, 1U);
  const buffer<int> ids{q, groups * 64};
  const buffer<int> sums{q, groups * 64};
  const auto work = [&] {
    q.launch(mirror, nd_range{groups * 64, 64}, properties{use_root_sync}, ids, sums);
  };
  const std::vector<int> expected(sums.size(), static_cast<int>(sums.size()) - 1);
  work();
  EXPECT_EQ(q.read(sums), expected);
  q.fill(ids, 0);
  q.fill(sums, 0);
  q.launch(q.record(work));
  EXPECT_EQ(q.read(sums), expected);

  KJ_EXPECT_ERROR(nd_range, "at most " + std::to_string(groups) + " work-groups",
                  q.launch(mirror, nd_range{(groups + 1) * 64, 64}, properties{use_root_sync}, ids, sums));
  KJ_EXPECT_ERROR(invalid, "no use_root_sync", q.launch(mirror, nd_range{64, 64}, ids, sums));
  KJ_EXPECT_ERROR(invalid, "at least one item", mirror.max_work_groups(on, 0));
  EXPECT_EQ(mirror.max_work_groups(on, 1 << 20), 0U);
  EXPECT_EQ(mirror.max_work_groups(on, 64, on.local_memory_bytes() + 1), 0U);
  EXPECT_LE(mirror.max_work_groups(on, 64, 60'000), on_cuda() ? groups - 1 : groups);
}

template <std::size_t Rank>
void expect_cluster_shape(queue& q, nd_range<Rank> shape, cluster_size<Rank> cluster) {
  static const kernel report{"report", [](nd_item<Rank> it, span<int> out) {
                               $if (it.get_global_linear_id() == 0) {
                                 for (std::size_t d = 0; d < Rank; ++d)
                                   out[d] = it.get_cluster_group().get_group_range(d);
                               }
                             }};
  const buffer<int> out{q, Rank};
  q.launch(report, shape, properties{cluster}, out);
  const std::vector<int> result = q.read(out);
  for (std::size_t d = 0; d < Rank; ++d) EXPECT_EQ(result[d], cluster[d]);
}

TEST_F(launch_properties, clusters_have_the_shape_asked_for) {
  const kernel empty{"empty", [](nd_item<1>) {}};
  if (!on.supports(feature::clusters)) {
    KJ_EXPECT_ERROR(feature_not_supported, "cluster_size",
                    q.launch(empty, nd_range{2, 1}, properties{cluster_size{2}}));
    return;
  }
  expect_cluster_shape(q, nd_range{{8, 8, 8}, {2, 2, 2}}, cluster_size{2, 4, 1});
  expect_cluster_shape(q, nd_range{{16, 16}, {2, 4}}, cluster_size{4, 2});
  expect_cluster_shape(q, nd_range{128, 32}, cluster_size{2});
  expect_cluster_shape(q, nd_range{32 * on.max_cluster_size(), 32}, cluster_size{on.max_cluster_size()});
  KJ_EXPECT_ERROR(nd_range, "{2} does not divide the {3} work-groups",
                  q.launch(empty, nd_range{3, 1}, properties{cluster_size{2}}));
  KJ_EXPECT_ERROR(nd_range, "{0} does not divide",
                  q.launch(empty, nd_range{3, 1}, properties{cluster_size{0}}));
  KJ_EXPECT_ERROR(nd_range, "exceeds the device's limit",
                  q.launch(empty, nd_range{4096, 1}, properties{cluster_size{4096}}));
}

TEST_F(launch_properties, all_of_them_combine) {
  if (!on.supports(feature::clusters)) GTEST_SKIP() << "no clusters";
  const kernel ids{"ids", [](nd_item<1> it, span<int> out) {
                     group_barrier(it.get_root_group());
                     out[it.get_global_linear_id()] = cast<int>(it.get_global_id(0));
                   }};
  const buffer<int> out{q, 64};
  q.launch(ids, nd_range{64, 32},
           properties{use_root_sync, cluster_size{2}, opportunistic_queue_serialize, global_offset{5},
                      work_group_scratch_size{64}},
           out);
  std::vector<int> expected(64);
  std::iota(expected.begin(), expected.end(), 5);
  EXPECT_EQ(q.read(out), expected);
}

TEST_F(launch_properties, the_wait_and_the_release_can_be_placed_by_hand) {
  const kernel step{"step", [](item<1> i, span<int> to, span<const int> from, span<const int> weights) {
                      const var<int> weight = weights[i];
                      wait_for_predecessor();
                      release_dependents();
                      to[i] = from[from.size() - 1 - i] + weight;
                    }};
  const buffer<int> weights{q, std::vector<int>(1000, 3)};
  buffer<int> from{q, std::vector<int>(1000, 0)};
  buffer<int> to{q, 1000};
  for (int n = 0; n < 200; ++n) {
    q.launch(step, range{1000}, properties{opportunistic_queue_serialize}, to, from, weights);
    std::swap(to, from);
  }
  EXPECT_EQ(q.read(from), std::vector<int>(1000, 600));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
