// Collectives over sub-groups, work-groups and clusters, and atomics.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "tests/support/kernels.hpp"

namespace {

/// The map x -> scale * x + shift. Composing two is associative and does not commute.
struct affine {
  std::uint32_t scale, shift;
  friend bool operator==(const affine&, const affine&) = default;
};
KJ_STRUCT(affine, scale, shift)

constexpr auto compose = []<class F>(const F& first, const F& second) -> F {
  return {second.scale * first.scale, (second.scale * first.shift) + second.shift};
};

}  // namespace

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ints = std::vector<int>;
using u64 = std::uint64_t;

affine map_of(int id) { return {(2U * id) + 3, 7U * id}; }

/// Runs `items` items in the groups that `pick(it)` names, of `width` consecutive ids within each `period`.
/// With `returning`, its multiples and the whole second sub-group return first.
template <class Pick, class Launch>
void expect_collectives(Pick pick, int items, int width, int period, int returning, Launch launch) {
  constexpr affine first{5, 1};
  const kernel collectives{"collectives", [&](nd_item<1> it, span<affine> maps, span<int> numbers) {
                             const var<int> id = it.get_global_id(0);
                             if (returning != 0)
                               $if (id % returning == 0 || id / 32 == 1) $return;
                             const var<affine> own{2 * id + 3, 7 * id};
                             maps[3 * id] = reduce_over_group(pick(it), own, compose);
                             maps[3 * id + 1] = inclusive_scan_over_group(pick(it), own, compose);
                             maps[3 * id + 2] = exclusive_scan_over_group(pick(it), own, first, compose);
                             numbers[3 * id] = reduce_over_group(pick(it), id + 5, minimum{});
                             numbers[3 * id + 1] = exclusive_scan_over_group(pick(it), 1, plus{});
                             numbers[3 * id + 2] = any_of_group(pick(it), id == 67);
                             numbers[3 * id + 2] += 2 * all_of_group(pick(it), id != 3);
                           }};
  const buffer<affine> maps = zeros<affine>(3UL * items);
  const buffer<int> numbers = zeros<int>(3UL * items);
  launch(collectives, maps, numbers);

  const auto stays = [&](int id) { return returning == 0 || (id % returning != 0 && id / 32 != 1); };
  std::vector<affine> expected_maps;
  ints expected_numbers;
  for (int id = 0; id < items; ++id) {
    ints members;
    for (int other = 0; other < items; ++other) {
      if (stays(other) && other / period == id / period && other % period / width == id % period / width)
        members.push_back(other);
    }
    const auto fold = [&](affine sum, int end) {
      for (const int other : members) sum = other < end ? compose(sum, map_of(other)) : sum;
      return stays(id) ? sum : affine{};
    };
    expected_maps.insert(expected_maps.end(), {fold({1, 0}, items), fold({1, 0}, id + 1), fold(first, id)});
    if (!stays(id)) {
      expected_numbers.insert(expected_numbers.end(), 3, 0);
      continue;
    }
    const auto count = [&](auto test) { return static_cast<int>(std::ranges::count_if(members, test)); };
    expected_numbers.insert(
        expected_numbers.end(),
        {members.front() + 5, count([&](int m) { return m < id; }),
         count([](int m) { return m == 67; }) + 2 - (2 * count([](int m) { return m == 3; }))});
  }
  EXPECT_EQ(shared_queue().read(maps), expected_maps);
  EXPECT_EQ(shared_queue().read(numbers), expected_numbers);
}

template <class Pick>
void expect_collectives_in_groups(Pick pick, int width, int group_items, int returning) {
  SCOPED_TRACE(testing::Message{} << "groups of " << group_items << ", returning " << returning);
  expect_collectives(pick, 2 * group_items, width, group_items, returning,
                     [&](const auto& k, const auto&... buffers) {
                       shared_queue().launch(k, nd_range{2 * group_items, group_items}, buffers...);
                     });
}

TEST(collectives, cover_exactly_the_items_of_a_sub_group) {
  for (const auto& [group_items, returning] : {std::pair{64, 0}, {40, 0}, {100, 5}}) {
    expect_collectives_in_groups([](nd_item<1> it) { return it.get_sub_group(); }, 32, group_items,
                                 returning);
  }
}

TEST(collectives, cover_exactly_the_items_of_a_work_group) {
  for (const auto& [group_items, returning] : {std::pair{256, 0}, {40, 0}, {100, 5}}) {
    expect_collectives_in_groups([](nd_item<1> it) { return it.get_group(); }, group_items, group_items,
                                 returning);
  }
}

TEST(collectives, cover_the_root_group) {
  // More groups than a sub-group has lanes; and fewer, of less than a sub-group each.
  for (const auto& [groups, items] : {std::pair{37, 40}, {5, 3}}) {
    const int all = groups * items;
    expect_collectives([](nd_item<1> it) { return it.get_root_group(); }, all, all, all, 0,
                       [&, group = items](const auto& k, const auto&... buffers) {
                         shared_queue().launch(k, nd_range{all, group}, properties{use_root_sync},
                                               buffers...);
                       });
  }
}

TEST(collectives, of_the_root_group_repeat_in_loops_functions_and_graphs) {
  const function count_and_pass{[](var<int> x, var<int> from) {
    const root_group<2> all;
    const auto sum = reduce_over_group(all, cast<double>(x), plus{});
    return cast<int>(sum) % 1000 + group_broadcast(all, x, from);
  }};
  const kernel rounds{"rounds", [&](nd_item<2> it, span<int> out, constant<int> count) {
                        var<int> x = it.get_global_linear_id();
                        for (const auto n : loop(0, count)) x = count_and_pass(x, 7 * n) % 100 + x % 10;
                        out[it.get_global_linear_id()] = x;
                      }};
  ints expected = tabulate(16 * 24, [](int id) { return id; });
  for (std::size_t n = 0; n < 50; ++n) {
    const int shared = (std::reduce(expected.begin(), expected.end()) % 1000) + expected[7 * n];
    for (int& x : expected) x = (shared % 100) + (x % 10);
  }
  queue& q = shared_queue();
  const buffer<int> out = zeros<int>(expected.size());
  ASSERT_GE(rounds.max_work_groups(q.get_device(), {8, 8}, 0, 50), 6U);
  const graph recorded =
      q.record([&] { q.launch(rounds, nd_range{{16, 24}, {8, 8}}, properties{use_root_sync}, out, 50); });
  q.launch(recorded);
  q.launch(recorded);
  EXPECT_EQ(q.read(out), expected);
  KJ_EXPECT_ERROR(invalid, "no use_root_sync", q.launch(rounds, nd_range{{16, 24}, {8, 8}}, out, 50));
}

TEST(collectives, reduce_each_segment_of_a_sub_group) {
  // Of 44 items, so the last segment is partial.
  for (const bool returns : {false, true}) {
    const auto stays = [&](int id) { return !returns || id % 3 != 0; };
    const auto reduced = output_of<affine>(44, nd_range{44, 44}, [&](nd_item<1> it, span<affine> out) {
      const var<int> id = it.get_local_id(0);
      if (returns)
        $if (id % 3 == 0) $return;
      out[id] =
          reduce_over_group(it.get_sub_group(), var<affine>{2 * id + 3, 7 * id}, compose, segment_width{8});
    });
    EXPECT_EQ(reduced, tabulate(44, [&](int id) {
                affine sum{1, 0};
                for (int other = id / 8 * 8; other < std::min((id / 8 * 8) + 8, 44); ++other)
                  sum = stays(other) ? compose(sum, map_of(other)) : sum;
                return stays(id) ? sum : affine{};
              }));
  }
}

TEST(collectives, items_know_their_range_and_their_cluster) {
  EXPECT_EQ(output_of<int>(6, range{2, 3},
                           [](item<2> it, span<int> out) {
                             out[it.get_linear_id()] = 10 * it.get_range(0) + it.get_range(1);
                           }),
            ints(6, 23));
  if (!shared_queue().get_device().supports(feature::clusters)) GTEST_SKIP() << "the device has no clusters";
  const kernel places{"places", [](nd_item<2> it, span<int> out) {
                        const auto own = it.get_cluster_group();
                        const auto lacks_first = none_of_group(own, it.get_global_linear_id() == 0);
                        out[it.get_global_linear_id()] =
                            10000 * lacks_first + 1000 * own.get_cluster_range(1) +
                            100 * own.get_cluster_id(0) + 10 * own.get_cluster_id(1) +
                            own.get_cluster_linear_id();
                      }};
  const buffer<int> out = zeros<int>(8);
  shared_queue().launch(places, nd_range{{2, 4}, {1, 1}}, properties{cluster_size{1, 2}}, out);
  EXPECT_EQ(shared_queue().read(out), (ints{2000, 2000, 12011, 12011, 12102, 12102, 12113, 12113}));
}

TEST(collectives, cover_a_cluster) {
  if (!shared_queue().get_device().supports(feature::clusters)) GTEST_SKIP() << "the device has no clusters";
  expect_collectives([](nd_item<1> it) { return it.get_cluster_group(); }, 320, 160, 160, 0,
                     [](const auto& k, const auto&... buffers) {
                       shared_queue().launch(k, nd_range{320, 40}, properties{cluster_size{4}}, buffers...);
                     });
}

TEST(collectives, repeat_in_a_loop_in_two_dimensions) {
  const auto got = output_of<float>(
      2, nd_range{{10, 24}, {5, 24}},
      [](nd_item<2> it, span<float> out, var<int> rounds) {
        var<float> x = it.get_local_linear_id();
        for (const auto round : loop(0, rounds)) {
          x += reduce_over_group(it.get_group(), x, maximum{});
          x -= group_broadcast(it.get_group(), x, round + it.get_group(0));
        }
        const auto sum = reduce_over_group(it.get_group(), x, 0.5F, plus{});
        $if (it.get_group().leader()) out[it.get_group_linear_id()] = sum;
      },
      9);
  EXPECT_EQ(got, (std::vector{7140.5F - (120 * 8), 7140.5F - (120 * 9)}));
}

TEST(sub_groups, know_their_sizes_and_vote) {
  const auto got = output_of<u64>(120, nd_range{40, 40}, [](nd_item<1> it, span<u64> out) {
    const auto g = it.get_sub_group();
    const auto id = it.get_local_id(0);
    out[3 * id] = g.get_local_linear_range() + 100 * g.get_group_linear_range() +
                  1000 * popcount(group_ballot(g, true));
    out[3 * id + 1] = group_ballot(g, id % 3 == 0);
    out[3 * id + 2] = group_match(g, cast<char>(id / 4));
    out[3 * id + 2] &= group_match(g, 0.5 * (id % 2));
  });
  for (int id = 0; id < 40; ++id) {
    EXPECT_EQ(got[3UL * id], id < 32 ? 32232 : 8208);
    EXPECT_EQ(got[(3UL * id) + 1], id < 32 ? 0x49249249 : 0x92);
    EXPECT_EQ(got[(3UL * id) + 2], u64{5} << ((id % 32 / 4 * 4) + (id % 2)));
  }
}

TEST(sub_groups, shuffle_any_type_within_segments) {
  using row = vec<int, 8>;
  const auto got = output_of<row>(64, nd_range{64, 64}, [](nd_item<1> it, span<row> out) {
    const auto g = it.get_sub_group();
    const auto id = it.get_local_id(0);
    out[id] = {select_from_group(g, cast<double>(id), id * 3),
               select_from_group(g, cast<std::int8_t>(-id), 9, {8}),
               shift_group_left(g, cast<half>(id), 3, {16}),
               shift_group_right(g, cast<u64>(id) << 40, 2) >> 40,
               permute_group_by_xor(g, var<affine>{0, id}, 5).shift,
               group_broadcast(g, id % 3 == 0, 1),
               permute_group_by_xor(g, &out[id], 1) - out.data(),
               inclusive_scan_over_group(g, id, bit_or{})};
  });
  for (int id = 0; id < 64; ++id) {
    const int start = id / 32 * 32;
    const int ored = start | static_cast<int>(std::bit_ceil((id % 32) + 1U) - 1);
    EXPECT_EQ(got[id], (row{start + (id * 3 % 32), -((id / 8 * 8) + 1), id % 16 < 13 ? id + 3 : id,
                            id % 32 >= 2 ? id - 2 : id, id ^ 5, id / 32, id ^ 1, ored}))
        << id;
  }
}

TEST(barriers, ignore_items_that_have_returned) {
  const ints got = output_of<int>(1, nd_range{256, 64}, [](nd_item<1> it, span<int> count) {
    $if (it.get_group(0) == 3 || it.get_local_id(0) >= 50) $return;
    group_barrier(it.get_group());
    ++atomic_ref{count[0]};
  });
  EXPECT_EQ(got, ints{150});
  const ints in_else = output_of<int>(1, nd_range{64, 64}, [](nd_item<1> it, span<int> count) {
    $if (it.get_local_id(0) < 50)
      group_barrier(it.get_group());
    else
      $return;
    ++atomic_ref{count[0]};
  });
  EXPECT_EQ(in_else, ints{50});
}

TEST(barriers, that_part_of_a_group_skips_are_refused) {
  const auto below_64 = [](nd_item<1> it, span<int> out, var<int> rounds) {
    for (const auto round : loop(0, rounds)) {
      $if (it.get_local_id(0) < 64 + round) group_barrier(it.get_group());
    }
    $if (it.get_local_id(0) == 0) out[0] = 1;
  };
  EXPECT_EQ(output_of<int>(1, nd_range{64, 64}, below_64, 2), ints{1});
  KJ_EXPECT_ERROR(kernel_not_supported, "only part of a group reaches the barrier at",
                  output_of<int>(1, nd_range{96, 96}, below_64, 2));
  KJ_EXPECT_ERROR(invalid, "only a kernel over an nd_item",
                  run_once<int>(1, [](span<int> /*out*/) { group_barrier(group<1>{}); }));
  KJ_EXPECT_ERROR(invalid, "needs every item", kernel{"leaves", [](nd_item<1> it) {
                                                        $if (it.get_local_id(0) == 0) $return;
                                                        group_barrier(it.get_root_group());
                                                      }});
}

template <class T>
void expect_atomics() {
  constexpr int n = 1000;
  const auto got = output_of<T>(8, nd_range{n, 100}, [](nd_item<1> it, span<T> out) {
    const var<T> x = it.get_global_id(0) % 101 - (std::is_signed_v<T> ? 60 : 0);
    work_group_static<T> partial;
    $if (it.get_group().leader()) partial = 0;
    group_barrier(it.get_group());
    atomic_ref<T, memory_order::relaxed, memory_scope::work_group>{partial} += 3;
    group_barrier(it.get_group());
    $if (it.get_group().leader())
      atomic_ref{out[0]}.fetch_add(partial, memory_order::acq_rel, memory_scope::system);
    atomic_ref{out[1]}.fetch_min(x);
    atomic_ref{out[2]}.fetch_max(x, memory_order::seq_cst);
    var<T> seen = atomic_ref{out[3]}.load(memory_order::acquire);
    $while (!atomic_ref{out[3]}.compare_exchange_weak(seen, seen + 2)) {
    }
    atomic_ref{out[5]}.fetch_sub(0 - atomic_ref{out[4]}.exchange(7));
    if constexpr (std::is_integral_v<T>) {
      atomic_ref{out[6]} |= T{1} << (x & 7);
      atomic_ref{out[7]} ^= cast<T>(it.get_global_id(0) + 1);
    } else {
      atomic_ref{out[6]}.store(255, memory_order::release);
      atomic_ref{out[7]}.fetch_add(1);
    }
  });
  const T least = std::is_signed_v<T> ? -60 : 0;
  EXPECT_EQ(got, (std::vector<T>{3 * n, least, least + 100, 2 * n, 7, 7 * (n - 1), 255, n}));
}

TEST(atomics, work_on_every_type_in_global_and_work_group_memory) {
  expect_atomics<std::int32_t>();
  expect_atomics<std::uint32_t>();
  expect_atomics<std::int64_t>();
  expect_atomics<u64>();
  expect_atomics<float>();
  expect_atomics<double>();
  KJ_EXPECT_ERROR(invalid, "not a local variable", run_once<int>(1, [](span<int> out) {
                    var<int> local;
                    out[0] = atomic_ref{local}.load();
                  }));
}

TEST(atomics, fences_publish_each_groups_result_to_the_last_one) {
  constexpr int groups = 300;
  const ints got = output_of<int>(groups + 2, nd_range{groups * 64, 64}, [](nd_item<1> it, span<int> out) {
    const auto sum = reduce_over_group(it.get_group(), cast<int>(it.get_global_id(0)), plus{});
    $if (!it.get_group().leader()) $return;
    out[2 + it.get_group(0)] = sum;
    atomic_fence(memory_order::release, memory_scope::device);
    $if (atomic_ref{out[1]}.fetch_add(1) != groups - 1) $return;
    atomic_fence(memory_order::acquire, memory_scope::device);
    for (const auto g : loop(0, groups)) out[0] += out[2 + g];
  });
  EXPECT_EQ(got[0], groups * 64 * ((groups * 64) - 1) / 2);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
