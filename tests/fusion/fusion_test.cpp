// What is fused, what is not, and which stores are dropped.
#include <kerjit/kerjit.hpp>

#include <functional>
#include <vector>

#include "tests/fusion/fused_work.hpp"
#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct particle {
  float place;
  float speed;
};
KJ_STRUCT(particle, place, speed);

class fusion : public testing::Test {
 protected:
  static constexpr int n = 3000;

  /// Checks that a graph of the body leaves in `x` what the body itself does.
  fused_work fused(const std::function<void()>& body) {
    const auto result_of = [&](const std::function<void()>& run) {
      q.assign(x, random_uniform(1, {n}));
      q.assign(y, random_uniform(2, {n}));
      run();
      return std::pair{q.read(x), q.read(y)};
    };
    EXPECT_TRUE(result_of([&] { q.launch(q.record(body)); }) == result_of(body));
    return fusing(q, body);
  }

  queue q = shared_queue();
  const buffer<float> x{q, n};
  const buffer<float> y{q, n};
  const kernel<void(item<1>, span<float>, span<const float>, var<float>)> scale{
      "scale",
      [](item<1> i, span<float> to, span<const float> from, var<float> a) { to[i] = (a * from[i]) + 0.25F; }};
};

TEST_F(fusion, a_long_chain_becomes_few_kernels) {
  const auto chain = [&] {
    for (int k = 0; k < 100; ++k)
      q.launch(scale, n, k % 2 == 0 ? y : x, k % 2 == 0 ? x : y, 0.01F * static_cast<float>(k));
  };
  EXPECT_EQ(fused(chain).commands, 4U);
  EXPECT_EQ(q.record(chain).size(), 100U);
}

TEST_F(fusion, a_product_and_a_later_kernels_sum_still_round_apart) {
  const kernel square{"square", [](item<1> i, span<float> v) { v[i] *= v[i]; }};
  const kernel lower{"lower", [](item<1> i, span<float> v) { v[i] -= 0.3F; }};
  EXPECT_EQ(fused([&] {
              q.launch(square, n, x);
              q.launch(lower, n, x);
            }).commands,
            1U);
}

TEST_F(fusion, a_temporary_is_stored_only_if_something_can_read_it) {
  const auto allocations_with = [&](const std::function<void(const buffer<float>&)>& use) {
    return fused([&] {
             const buffer<float> t{q, n};
             q.launch(scale, n, t, x, 2);
             q.assign(x, t * t);
             use(t);
           })
        .allocations;
  };
  buffer<float> kept;
  const float* address = nullptr;
  EXPECT_EQ(allocations_with([](const auto& /*t*/) {}), 1U);
  EXPECT_EQ(allocations_with([&](const auto& t) { kept = t; }), 2U);
  EXPECT_EQ(allocations_with([&](const auto& t) { address = t.data(); }), 2U);
  EXPECT_EQ(allocations_with([&](const auto& t) { q.copy(t.subspan(1), x.subspan(1)); }), 2U);
}

TEST_F(fusion, a_graph_keeps_state_that_only_its_next_launch_reads) {
  graph g;
  {
    buffer<float> count{q, n};
    q.fill(count, 0);
    g = q.record([&] {
      q.assign(count, count + 1);
      q.assign(x, count * 2);
      count = {};
    });
  }
  for (int k = 0; k < 3; ++k) q.launch(g);
  EXPECT_EQ(q.read(x), std::vector(n, 6.0F));
}

TEST_F(fusion, a_guard_that_every_item_passes_costs_nothing) {
  const kernel guarded{"guarded", [](item<1> i, ptr<float> to, ptr<const float> from, var<int> count) {
                         const var<int> own = i[0];
                         KJ_IF (own >= count) KJ_RETURN;
                         to[own] = from[own] + 1;
                       }};
  const auto with_count = [&](int count) {
    return fused([&] {
      const buffer<float> t{q, n};
      q.launch(guarded, n, t, x, count);
      q.launch(guarded, n, y, t, count);
    });
  };
  EXPECT_EQ(with_count(n).allocations, 2U);
  EXPECT_EQ(with_count(n - 5).allocations, 3U);
  EXPECT_EQ(with_count(n - 5).commands, 1U);
}

TEST_F(fusion, a_stencil_joins_what_follows_it_but_not_what_feeds_it) {
  const kernel blur{"blur", [](item<2> it, mdspan<float, 2> to, mdspan<const float, 2> u) {
                      to(it[0] + 1, it[1] + 1) =
                          u(it[0], it[1] + 1) + u(it[0] + 2, it[1] + 1) + u(it[0] + 1, it[1]);
                    }};
  const kernel damp{"damp", [](item<2> it, span<float> u, var<int> width) {
                      u[((it[0] + 1) * width) + it[1] + 1] *= 0.3F;
                    }};
  const strided_view a{x, {50, 60}};
  const strided_view b{y, {50, 60}};
  const range inside{48, 58};
  const auto steps = [&](int width) {
    q.launch(blur, inside, b, a);
    q.launch(damp, inside, y, width);
    q.launch(blur, inside, a, b);
  };
  EXPECT_EQ(fused([&] { steps(60); }).commands, 2U);
  EXPECT_EQ(fused([&] { steps(59); }).commands, 3U);
}

TEST_F(fusion, members_of_a_struct_and_interleaved_elements_are_each_items_own) {
  const kernel move{"move", [](item<1> i, span<particle> all) { all[i].place += all[i].speed; }};
  const kernel swap{"swap", [](item<1> i, span<float> v, var<int> step) {
                      const var<float> first = v[2 * i[0]];
                      v[2 * i[0]] = v[(2 * i[0]) + step];
                      v[(2 * i[0]) + 1] = first;
                    }};
  const view<particle> all{reinterpret_cast<particle*>(x.data()), n / 2};
  EXPECT_EQ(fused([&] {
              q.launch(move, n / 2, all);
              q.launch(swap, n / 2, x, 1);
              q.launch(move, n / 2, all);
            }).commands,
            1U);
}

TEST_F(fusion, launches_that_could_see_each_others_items_stay_apart) {
  const auto after_scaling = [&](const std::function<void()>& next) {
    return fused([&] {
             q.launch(scale, n - 1, y, x, 2);
             next();
           })
        .commands;
  };
  const kernel first{"first", [](item<1> i, span<float> to, span<const float> from) { to[i] = from[0]; }};
  const kernel bytes{"bytes",
                     [](item<1> i, span<float> to, span<const std::uint8_t> from) { to[i] = from[i]; }};
  EXPECT_EQ(after_scaling([&] { q.launch(scale, n - 1, x, y, 3); }), 1U);
  EXPECT_EQ(after_scaling([&] { q.launch(scale, n - 1, x, y.subspan(1), 3); }), 2U);
  EXPECT_EQ(after_scaling([&] { q.launch(scale, n - 1, x.subspan(1), y, 3); }), 2U);
  EXPECT_EQ(after_scaling([&] { q.launch(scale, n, x, y, 3); }), 2U);
  EXPECT_EQ(after_scaling([&] { q.launch(scale, n - 1, properties{global_offset{1}}, x, y, 3); }), 2U);
  EXPECT_EQ(after_scaling([&] { q.launch(first, n - 1, x, y); }), 2U);
  EXPECT_EQ(
      after_scaling([&] { q.launch(bytes, n - 1, x, view{reinterpret_cast<std::uint8_t*>(y.data()), n}); }),
      2U);
}

TEST_F(fusion, tables_constants_and_arrays_by_value_follow_their_kernels) {
  const auto looking_up = [](float first) {
    return kernel{"look_up",
                  [first](item<1> i, span<float> v, constant<int> period, var<std::array<float, 3>> more) {
                    v[i] += constant_table(std::vector{first, 2.0F, 5.0F})[i[0] % period] * more[i[0] % 3];
                  }};
  };
  const auto a = looking_up(1);
  const auto b = looking_up(9);
  EXPECT_EQ(fused([&] {
              q.launch(a, n, x, 2, std::array{1.0F, 2.0F, 3.0F});
              q.launch(b, n, x, 3, std::array{4.0F, 5.0F, 6.0F});
            }).commands,
            1U);
}

TEST_F(fusion, a_producer_joins_the_reduction_that_alone_reads_it) {
  for (const int shift : {0, 1}) {
    const auto summing = [&](const view<float>& to, bool keeps) {
      return fused([&] {
               const view<float> t = keeps ? y.subspan(8) : buffer<float>{q, n - 8};
               q.launch(scale, n - 8, t, x.subspan(shift), 3);
               q.assign(t, sin(t) * iota{n - 8});
               q.reduce_into(to, t, plus{});
             })
          .commands;
    };
    EXPECT_EQ(summing(y.subspan(0, 1), false), 1U);
    EXPECT_EQ(summing(y.subspan(0, 1), true), 2U);
    EXPECT_EQ(summing(x.subspan(5, 1), false), 2U);
  }
  const auto normalizing = [&] {
    const ndarray<float, 2> t{q, {30, 100}};
    q.launch(scale, n, t.elements(), x, 3);
    q.assign(strided_view{y, {30, 100}}, t / reduce(t, plus{}, along{1}));
  };
  EXPECT_EQ(fused(normalizing).commands, 1U);
}

TEST_F(fusion, a_kernel_of_one_item_joins_the_reduction_whose_result_it_reads) {
  const view<float> sum = y.subspan(0, 1);
  const view<float> other = y.subspan(1, 1);
  const auto after_sum = [&](const std::function<void()>& tail) {
    return fused([&] {
             q.reduce_into(sum, x * reshaped(iota{100}, {100, 1}), plus{});
             tail();
           })
        .commands;
  };
  EXPECT_EQ(after_sum([&] { q.assign(other, sin(other / sum)); }), 1U);
  EXPECT_EQ(after_sum([&] {
              q.launch(scale, 1, other, sum, 0.3F);
              q.assign(y.subspan(2, 1), other * sum);
            }),
            1U);
  EXPECT_EQ(after_sum([&] { q.assign(sum, sum * 2); }), 2U);
  EXPECT_EQ(after_sum([&] { q.assign(x.subspan(7, 1), sum); }), 2U);
  EXPECT_EQ(after_sum([&] { q.assign(y.subspan(1, 2), sum); }), 2U);
  EXPECT_EQ(after_sum([&] { q.launch(scale, 1, y.subspan(2), y.subspan(0, 2), 2); }), 2U);
  const auto with_producer = [&] {
    const buffer<float> t{q, n};
    q.launch(scale, n, t, x, 3);
    q.reduce_into(sum, t, maximum{});
    q.assign(other, sum > 1);
  };
  EXPECT_EQ(fused(with_producer).commands, 1U);
}

TEST_F(fusion, a_reduction_is_dropped_if_its_result_is_replaced_unread) {
  const view<float> sum = y.subspan(0, 1);
  const auto around = [&](const std::function<void()>& between) {
    return fused([&] {
             q.reduce_into(sum, x, plus{});
             between();
             q.reduce_into(sum, x, maximum{});
           })
        .commands;
  };
  EXPECT_EQ(around([&] { q.assign(x, x * 2); }), 2U);
  EXPECT_EQ(around([&] { q.assign(x, x / sum); }), 3U);
  EXPECT_EQ(around([&] { q.copy(sum, x.subspan(0, 1)); }), 3U);
}

TEST_F(fusion, small_launches_of_one_kernel_run_side_by_side) {
  const kernel rows{
      "rows", [](item<2> it, mdspan<float, 2> to, var<float> a) { to(it[0], it[1]) += a * it.get_range(1); }};
  const kernel groups{"groups", [](nd_item<2> it, span<float> to, var<std::array<float, 2>> a) {
                        const auto sum = reduce_over_group(
                            it.get_group(), a[it.get_local_id(1) % 2] * it.get_group_range(1), plus{});
                        KJ_IF (it.get_group().leader()) to[it.get_group_linear_id()] += sum;
                      }};
  const auto many = [&] {
    for (int k = 0; k < 50; ++k) {
      const auto a = static_cast<float>(k);
      q.launch(scale, 1 + (k % 19), x.subspan(k * 25, 20), x.subspan(k * 25, 20), a);
      q.launch(rows, range{1 + (k % 3), 1 + (k % 7)}, properties{global_offset{1, 0}},
               strided_view{x.subspan(1500 + (k * 30), 28), {4, 7}}, a);
      q.launch(groups, nd_range{range{2 * (1 + (k % 3)), 32 * (1 + (k % 5))}, range{2, 32}},
               y.subspan(k * 15, 15), std::array{a, 1.0F});
    }
  };
  const std::size_t commands = fused(many).commands;
  if (!on_cuda()) {
    EXPECT_EQ(commands, 150U);
  } else {
    EXPECT_LT(commands, 75U);
  }
}

TEST_F(fusion, a_batch_that_recurs_takes_new_numbers_and_new_addresses) {
  const kernel step{"step",
                    [](item<1> i, span<float> v, var<int> first, var<float> by) { v[first + i[0]] += by; }};
  q.fill(x, 0);
  std::vector<float> expected(n);
  int round = 0;
  int shift = 0;
  const auto body = [&] {
    q.launch(step, 100, x, 0, round);
    q.launch(step, 100, x, shift, 1);
    for (int k = 1; k <= 20; ++k) q.launch(step, 10 + k, x.subspan(100 + (k * 50), 50), 0, round + k);
  };
  const auto check = [&] {
    for (int i = 0; i < 100; ++i) {
      expected[i] += static_cast<float>(round);
      expected[shift + i] += 1;
    }
    for (int k = 1; k <= 20; ++k) {
      for (int i = 0; i < 10 + k; ++i) expected[100 + (k * 50) + i] += static_cast<float>(round + k);
    }
    EXPECT_EQ(q.read(x), expected) << round++;
  };
  batch_until_fused(q, body, check);
  for (const int next : {7, 7, 7, 0, 0, 9}) {
    shift = next;
    q.batch(body);
    check();
  }
}

TEST_F(fusion, a_temporary_that_a_later_batch_keeps_is_stored_again) {
  buffer<float> kept;
  bool keeps = false;
  const auto body = [&] {
    const buffer<float> t{q, n};
    q.launch(scale, n, t, x, keeps ? 4 : 2);
    q.launch(scale, n, y, t, 2);
    if (keeps) kept = t;
  };
  q.fill(x, 1);
  batch_until_fused(q, body, [&] { q.wait(); });
  keeps = true;
  q.batch(body);
  EXPECT_EQ(q.read(kept), std::vector(n, 4.25F));
}

TEST_F(fusion, work_for_another_queue_is_refused_inside_a_recording) {
  queue other{q.get_device()};
  KJ_EXPECT_ERROR(invalid, "inside another queue's record",
                  q.record([&] { other.launch(scale, n, y, x, 2); }));
  KJ_EXPECT_ERROR(invalid, "inside another queue's record", q.record([&] { other.fill(x, 2); }));
  EXPECT_EQ(q.record([&] { EXPECT_EQ(other.record([&] { other.fill(x, 2); }).size(), 1U); }).size(), 0U);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
