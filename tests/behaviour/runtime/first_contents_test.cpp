// A step that initialises a buffer on its first call, which is one whose work does not run.
#include <kerjit/kerjit.hpp>

#include <functional>
#include <optional>

#include "tests/support/testing.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

class first_call : public testing::Test {
 protected:
  using work = std::function<void(const view<int>&)>;

  /// The buffer starts as {1, 1}.
  std::function<void()> step_with(const work& once, const work& always) {
    kept.reset();
    return [this, once, always] {
      if (!kept) {
        q.fill(kept.emplace(q, 2), 1);
        once(*kept);
      }
      always(*kept);
    };
  }

  queue q{shared_queue().get_device()};
  std::optional<buffer<int>> kept;
  buffer<int> sum{q, {0, 0}};
  kernel<void(item<1>, span<int>)> times_ten{"k", [](item<1> i, span<int> a) { a[i] *= 10; }};
  kernel<void(item<1>, span<int>)> plus_ten{"k", [](item<1> i, span<int> a) { a[i] += 10; }};
  kernel<void(item<1>, span<int>)> seven{"k", [](item<1> i, span<int> a) { a[i] = 7; }};
  kernel<void(item<1>, span<int>)> eight{"k", [](item<1> i, span<int> a) { a[i] = 8; }};
  kernel<void(item<1>, span<int>, span<const int>)> add{
      "add", [](item<1> i, span<int> to, span<const int> from) { to[i] += from[i]; }};
  work nothing = [](const view<int>&) {};
  work scale = [this](const view<int>& a) { q.launch(times_ten, 2, a); };
  work raise = [this](const view<int>& a) { q.launch(plus_ten, 2, a); };
  work set = [this](const view<int>& a) { q.launch(seven, 2, a); };
  work use = [this](const view<int>& a) { q.launch(add, 2, sum, a); };
  work set_one = [this](const view<int>& a) { q.launch(eight, 1, a), use(a); };
  work use_and_scale = [this](const view<int>& a) { use(a), scale(a); };
};

TEST_F(first_call, initialisation_that_did_not_run_is_missed) {
  const std::vector<std::pair<work, work>> steps{
      {scale, raise}, {raise, raise}, {set, set_one}, {use_and_scale, use}, {set, set}};
  for (const auto& [once, always] : steps) {
    auto step = step_with(once, always);
    for (int round = 0; round < 2; ++round) q.precompile(step).wait();
    KJ_EXPECT_ERROR(invalid, "never written", step());
    q.fill(*kept, 3);
    EXPECT_EQ(q.read(*kept), (std::vector{3, 3}));

    step = step_with(once, always);
    graph g = q.record(step);
    KJ_EXPECT_ERROR(invalid, "never written", step());
    g.update(step);
    KJ_EXPECT_ERROR(invalid, "never written", q.launch(g));
  }
}

TEST_F(first_call, work_that_every_call_does_is_not) {
  const work always = [&](const view<int>& a) { use_and_scale(a), raise(a); };
  auto step = step_with(nothing, always);
  q.precompile(step).wait();
  step();
  EXPECT_EQ(q.read(*kept), (std::vector{20, 20}));

  step = step_with(nothing, always);
  graph g = q.record(step);
  g.update(step);
  q.launch(g);
  EXPECT_EQ(q.read(*kept), (std::vector{20, 20}));

  step = step_with(nothing, raise);
  q.launch_tuned(tuner{plus_ten, {{"first_call", {0, 1, 2}}}}, range{2}, [&](const candidate&) { step(); });
  EXPECT_EQ(q.read(*kept), (std::vector{11, 11}));
}

TEST_F(first_call, a_graph_may_use_what_another_has_yet_to_compute) {
  const auto step = step_with(scale, raise);
  const graph first = q.record(step);
  const graph later = q.record(step);
  q.launch(first);
  q.launch(later);
  EXPECT_EQ(q.read(*kept), (std::vector{30, 30}));
}

TEST_F(first_call, no_other_queue_runs_inside_precompile) {
  queue other{q.get_device()};
  const graph g = other.record([&] { other.fill(sum, 1); });
  const std::vector numbers{1, 1};
  const std::vector<std::function<void()>> ways{[&] { other.launch(plus_ten, 2, sum); },
                                                [&] { other.fill(sum, 1); }, [&] { other.launch(g); },
                                                [&] { other.copy(numbers, sum); }};
  for (const auto& way : ways) {
    KJ_EXPECT_ERROR(invalid, "inside another queue's precompile", q.precompile(way));
    q.precompile([&] { other.precompile(way); });
  }
  EXPECT_EQ(other.read(sum), (std::vector{0, 0}));

  const auto step = step_with([&](const view<int>& a) { other.launch(times_ten, 2, a); }, raise);
  q.precompile([&] { other.precompile(step); });
  KJ_EXPECT_ERROR(invalid, "never written", step());
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
