// `where` loads nothing for the arm that it does not take, although helpers trace statements around the
// loads.
#include <array>
#include <random>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

/// n to the power of n.
var<int> power_by_loop(const var<int>& n) {
  var<int> power = 1;
  $for (var<int> k = 0, k < n, ++k) power *= n;
  return power;
}

/// One of the loads comes before a helper, whichever order the host compiler prefers.
var<int> loads_around(const ptr<int>& from, const auto& helper) {
  return (from[0] * 2 + helper()) + (helper() + from[from[0] / 10] * 2);
}

/// Gives the output of `body(out, tens, null, two)`.
template <class Body>
std::vector<int> beside_a_null_pointer(int count, const Body& body) {
  return output_of<int>(
      count, range{1},
      [&](item<1> /*i*/, span<int> out, ptr<int> tens, ptr<int> null, var<int> two) {
        body(out, tens, null, two);
      },
      upload(std::vector{10, 20, 30, 40}), nullptr, 2);
}

TEST(where_guards, a_load_that_is_combined_with_a_helpers_result) {
  const auto body = [](span<int> out, ptr<int> tens, ptr<int> null, var<int> two) {
    const auto loops = [&] { return power_by_loop(two); };
    const auto counts = [&] { return atomic_ref{out[3]}.fetch_add(4); };
    out[0] = where(tens[1] < 0, loads_around(null, loops), 4);
    out[1] = where(tens[1] < 0, 4, loads_around(tens, loops));
    out[2] = where(two < 0, loads_around(null, counts), 5);
  };
  EXPECT_EQ(beside_a_null_pointer(4, body), (std::vector{4, 68, 5, 8}));
}

TEST(where_guards, a_load_that_was_passed_on_by_value) {
  const auto body = [](span<int> out, ptr<int> /*tens*/, ptr<int> null, var<int> two) {
    using quad = vec<int, 4>;
    const function next{[](var<int> x) { return x + 1; }};
    const auto on_both_sides = [&](const auto& load) {
      return where(two < 0, load(), power_by_loop(two)) + where(two > 0, power_by_loop(two), load());
    };
    out[0] = on_both_sides([&] { return clamp(null[0], 0, abs(null[1])); });
    out[1] = on_both_sides([&] { return next(null[0]); });
    out[2] = on_both_sides([&] { return (reinterpret<quad>(null)[0] * 2)[1]; });
  };
  EXPECT_EQ(beside_a_null_pointer(3, body), std::vector(3, 8));
}

TEST(where_guards, a_nested_load_by_each_test_that_is_known_in_time) {
  const auto body = [](span<int> out, ptr<int> tens, ptr<int> null, var<int> two) {
    const auto loops = [&] { return power_by_loop(two); };
    out[0] = where(two < 0, where(null[0] > 0, loads_around(null, loops), 0), 1);
    out[1] = where(two > 0, where(tens[0] > 0, 2, loads_around(null, loops)), 0);
    out[2] = where(two < 0, where(loops() > 0, loads_around(null, loops), 0), 3);
    out[3] = where(two > 0, where(tens[0] > 0, loads_around(tens, loops), 0), 0);
  };
  EXPECT_EQ(beside_a_null_pointer(4, body), (std::vector{1, 2, 3, 68}));
}

TEST(where_guards, with_no_test_that_lies_behind_an_exit) {
  const auto body = [](span<int> out, ptr<int> tens, ptr<int> null, var<int> two) {
    const auto choose_after = [&](const auto& leave) {
      const var<int> early = tens[0];
      const var<int> power = power_by_loop(two);
      leave();
      out[0] = where(null[0] > 0, early * 2, power);
    };
    for (const auto k : loop(0, two))
      choose_after([&] {
        $if (k < two) $break;
      });
    out[0] = 7;
    choose_after([&] {
      $if (two > 0) $exit;
    });
  };
  EXPECT_EQ(beside_a_null_pointer(1, body), std::vector{7});
}

TEST(where_guards, do_not_pile_up_along_a_chain_that_stores_interrupt) {
  const auto body = [](span<int> out, ptr<int> tens, ptr<int> /*null*/, var<int> two) {
    var<int> sum = 0;
    for (int k = 0; k < 400; ++k) {
      sum = where(two != k, sum + tens[k % 4], 0);
      out[1] = k;
    }
    out[0] = sum;
  };
  EXPECT_EQ(beside_a_null_pointer(2, body), (std::vector{(400 * 25) - 60, 399}));
}

/// Traces an expression whose arguments are evaluated in any order, and works out its value as it goes.
class random_choices {
 public:
  random_choices(unsigned seed, const ptr<int>& tens, const ptr<int>& null, const var<int>& two)
      : random_{seed}, memory_{tens}, null_{null}, two_{two} {}

  /// With `is_guarded`, a test that is known in time rules it out, so it loads from the null pointer.
  var<int> expression(int depth, bool is_guarded, int& value) {
    switch (depth == 0 ? below(4) : 3 + below(4)) {
      case 0: return value = 4, power_by_loop(two_);
      case 1: return store(value);
      case 2:
      case 3: return load(is_guarded, value);
      case 4: return sum(depth, is_guarded, value);
      default: return choice(depth, is_guarded, value);
    }
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }

  var<int> load(bool is_guarded, int& value) {
    const int place = below(4);
    value = held_[place];
    return (is_guarded ? null_ : memory_)[place];
  }

  var<int> store(int& value) {
    const int place = below(4);
    value = held_[place] = below(50);
    memory_[place] = value;
    return value;
  }

  var<int> sum(int depth, bool is_guarded, int& value) {
    int other = 0;
    const var<int> first = expression(depth - 1, is_guarded, value);
    const var<int> second = expression(depth - 1, is_guarded, other);
    value += other;
    return first + second;
  }

  /// Its test is traced first, or last from an argument, or last from anything.
  var<int> choice(int depth, bool is_guarded, int& value) {
    const int form = below(3);
    int tested = 2;
    var<int> subject = form == 0 ? load(is_guarded, tested) : two_ + 0;
    const int bound = below(form == 1 ? 5 : 50);
    std::array<int, 2> arms{};
    const var<int> first = expression(depth - 1, is_guarded || (form < 2 && tested >= bound), arms[0]);
    const var<int> second = expression(depth - 1, is_guarded || (form < 2 && tested < bound), arms[1]);
    if (form == 2) subject = expression(depth - 1, is_guarded, tested);
    value = arms[tested < bound ? 0 : 1];
    return where(subject < bound, first, second);
  }

  std::mt19937 random_;
  std::array<int, 4> held_{10, 20, 30, 40};
  ptr<int> memory_;
  ptr<int> null_;
  var<int> two_;
};

TEST(where_guards, random_expressions_among_loops_and_stores) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::vector<int> expected(3);
    const auto body = [&](span<int> out, ptr<int> tens, ptr<int> null, var<int> two) {
      random_choices source{seed, tens, null, two};
      for (int n = 0; n < 3; ++n) out[n] = source.expression(n + 2, false, expected[n]);
    };
    const std::vector<int> got = beside_a_null_pointer(3, body);
    ASSERT_EQ(got, expected) << "seed " << seed;
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
