// Collectives that some items miss: refused at the launch if the arguments show it, and only then.
#include <kerjit/kerjit.hpp>

#include <cstring>
#include <functional>
#include <random>

#include "jit/checks/checks.hpp"
#include "jit/engine/engine.hpp"
#include "jit/preconditions/barriers.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"
#include "tests/unit/runtime/cuda/recording_driver.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using body = std::function<void(nd_item<1>, var<int>&, const var<int>&)>;

void sum_lanes(var<int>& x) { x = reduce_over_group(sub_group{}, x, plus{}); }

class launch_checker {
 public:
  explicit launch_checker(const body& work)
      : kernel_{canonical_of([&](nd_item<1> it, var<int> n, span<int> a) {
          var<int> x = a[0];
          work(it, x, n);
          a[0] = x;
        })} {}

  [[nodiscard]] bool refuses(std::int64_t groups, std::uint32_t items, int n) const {
    std::vector<std::byte> arguments(kernel_.function.metadata.argument_bytes);
    const ir::launch_values values{.global_size = {groups * items, 1, 1}};
    std::memcpy(arguments.data(), &values, sizeof values);
    std::memcpy(&arguments[kernel_.function.metadata.parameters[0].offset], &n, sizeof n);
    try {
      if (!jit::barrier_check::is_needed_for(kernel_.function)) return false;
      const jit::barrier_check barriers{kernel_.function};
      barriers.check_shape({items, 1, 1});
      barriers.check_launch({{items, 1, 1}, {groups, 1, 1}, arguments});
      return false;
    } catch (const error&) {
      return true;
    }
  }

 private:
  jit::canonical_kernel kernel_;
};

TEST(missed_collectives, a_launch_is_refused_exactly_when_the_items_of_a_group_differ) {
  struct example {
    body work;
    bool is_of_lanes;
    std::function<std::int64_t(std::int64_t id, std::int64_t all, int n)> times;
  };
  const auto strides = [](std::int64_t id, std::int64_t all, int n) {
    return id < n ? (n - id + all - 1) / all : 0;
  };
  const std::vector<example> examples{
      {[](nd_item<1> it, var<int>& x, const var<int>& n) {
         for ([[maybe_unused]] const auto j : loop(it.get_global_id(0), n, it.get_global_range(0)))
           sum_lanes(x);
       },
       true, strides},
      {[](nd_item<1> it, var<int>& x, const var<int>& n) {
         $for (auto j = cast<int>(it.get_global_id(0)), j <= n - 1, j += cast<int>(it.get_global_range(0))) {
           for ([[maybe_unused]] const auto k : loop(0, 3)) x = reduce_over_group(it.get_group(), x, plus{});
         }
       },
       false, strides},
      {[](nd_item<1> it, var<int>& x, const var<int>& n) {
         for ([[maybe_unused]] const auto j : loop(n - 1 - it.get_global_id(0), -1, -it.get_global_range(0)))
           sum_lanes(x);
       },
       true, strides},
      {[](nd_item<1> it, var<int>& x, const var<int>& n) {
         $if (it.get_global_id(0) < n) sum_lanes(x);
       },
       true, [](std::int64_t id, std::int64_t, int n) { return id < n; }},
      {[](nd_item<1> it, var<int>& x, const var<int>& n) {
         $if (it.get_global_id(0) / 32 < n) sum_lanes(x);
       },
       true, [](std::int64_t id, std::int64_t, int n) { return id / 32 < n; }}};
  std::mt19937 random{1};
  for (const example& each : examples) {
    const launch_checker checker{each.work};
    for (int round = 0; round < 100; ++round) {
      const std::int64_t groups = 1 + (random() % 5);
      const std::uint32_t items = 32 * (1 + (random() % 3));
      const int n = static_cast<int>(random() % (round % 3 == 0 ? 100'000 : 300)) /
                    (round % 2 == 0 ? 32 : 1) * (round % 2 == 0 ? 32 : 1);
      const std::int64_t all = groups * items;
      bool differ = false;
      for (std::int64_t id = 1; id < all; ++id)
        differ |=
            id % (each.is_of_lanes ? 32 : items) != 0 && each.times(id, all, n) != each.times(id - 1, all, n);
      EXPECT_EQ(checker.refuses(groups, items, n), differ)
          << "example " << &each - examples.data() << ": " << groups << " groups of " << items
          << ", n = " << n;
    }
  }
}

TEST(missed_collectives, what_may_be_right_is_not_refused) {
  const auto ragged = [](nd_item<1> it, const var<int>& n) { return loop(it.get_local_id(0), n, 32); };
  const std::vector<body> bodies{[&](nd_item<1> it, var<int>& x, const var<int>& n) {
                                   for ([[maybe_unused]] const auto j : ragged(it, n)) sum_lanes(x);
                                   $if (it.get_local_id(0) >= n % 32) $exit;
                                 },
                                 [&](nd_item<1> it, var<int>& x, const var<int>& n) {
                                   for (const auto j : ragged(it, n)) {
                                     $if (j >= n / 32 * 32) $break;
                                     sum_lanes(x);
                                   }
                                 },
                                 [&](nd_item<1> it, var<int>& x, const var<int>& n) {
                                   for (const auto j : ragged(it, n))
                                     $if (j < 64) sum_lanes(x);
                                 },
                                 [&](nd_item<1> it, var<int>& x, const var<int>& n) {
                                   $if (x == 5) {
                                     for ([[maybe_unused]] const auto j : ragged(it, n)) sum_lanes(x);
                                   }
                                 },
                                 [&](nd_item<1> it, var<int>& x, const var<int>& n) {
                                   $if (n == 0)
                                     $if (it.get_local_id(0) < 3) sum_lanes(x);
                                 }};
  for (const body& each : bodies)
    EXPECT_FALSE(launch_checker{each}.refuses(2, 32, 100)) << &each - bodies.data();
}

TEST(missed_collectives, the_refusal_names_the_line_the_items_and_their_trips) {
  recording_driver driver;
  queue q{driver.gpu()};
  const std::string line = std::string{__FILE__} + ':' + std::to_string(__LINE__ + 3);
  const kernel k{"k", [](nd_item<1> it, span<int> a) {
                   for (const auto j : loop(it.get_local_id(0), a.size(), 32))
                     a[j] = reduce_over_group(it.get_sub_group(), a[j], plus{});
                 }};
  q.launch(k, nd_range{32, 32}, buffer<int>{q, 96});
  EXPECT_TRUE(fails_with(errc::kernel_not_supported, {line, "local id 0 does 4 times, and 31 only 3"},
                         [&] { q.launch(k, nd_range{32, 32}, buffer<int>{q, 100}); }));
  EXPECT_EQ(driver.launches.size(), 1U);
}

TEST(missed_collectives, the_checked_mode_runs_the_launch_and_calls_the_roll_only_where_items_may_differ) {
  support::settings settings = jit::read_settings();
  settings.compile.checks = jit::checks::groups;
  recording_driver driver{80, settings};
  queue q{driver.gpu()};
  for (const bool is_ragged : {true, false}) {
    const kernel k{"k", [&](nd_item<1> it, span<int> a) {
                     for (const auto j : loop(is_ragged ? it.get_local_id(0) : 0, a.size(), 32))
                       a[j] = reduce_over_group(it.get_group(), a[j], plus{});
                   }};
    q.launch(k, nd_range{32, 32}, buffer<int>{q, 100});
    EXPECT_EQ(driver.launches.back().values.fault_record != 0, is_ragged);
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
