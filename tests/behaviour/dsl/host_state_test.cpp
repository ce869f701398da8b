// Plain C++ objects that traced branches and loops change, and jumps that go further than C++'s.
#include <array>
#include <optional>
#include <random>
#include <string>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ints = std::vector<int>;
using body = std::function<void(span<int>)>;

std::string line(int number) { return "host_state_test.cpp:" + std::to_string(number); }

/// Runs over {3, 5, 7, 9}. The body is not copied for each run, so it counts as a lambda with captures.
ints result_of(const body& code) {
  const buffer<int> data = upload(ints{3, 5, 7, 9});
  shared_queue().launch(kernel{"k", [&](item<1> /*i*/, span<int> a) { code(a); }}, 1, data);
  return shared_queue().read(data);
}

testing::AssertionResult is_refused(std::initializer_list<std::string_view> fragments, const body& code) {
  return fails_with(errc::invalid, fragments, [&] { result_of(code); });
}

TEST(host_state, a_branch_that_changes_it_is_named_with_the_line_that_depends_on_it) {
  constexpr int top = __LINE__;
  const auto nested = [](span<int> a) {
    int sign = 1;
    for (const auto k : loop(0, 2)) {
      $if (a[k] < 0) sign = -1, a[k] = 0;
    }
    $if (a[1] > 0) a[2] = 0;
    a[0] = sign;
  };
  EXPECT_TRUE(is_refused({line(top + 4) + ": this branch changes", line(top + 7), "a var"}, nested));
  EXPECT_TRUE(is_refused({"this branch's else changes"}, [](span<int> a) {
    int sign = 1;
    $if (a[0] < 0)
      sign = -1;
    else
      sign = 1;
    a[0] = sign;
  }));
  EXPECT_TRUE(is_refused({"this branch changes"}, [](span<int> a) {
    int calls = 0;
    a[0] = $cond(a[0] < 0, ++calls, 0);
    a[1] = calls;
  }));
}

TEST(host_state, a_loop_that_changes_it_is_refused) {
  constexpr int top = __LINE__;
  const auto flagged = [](span<int> a) {
    bool first = true;
    for (const auto k : loop(0, 4)) {
      if (!first) a[0] += a[k];
      first = false;
      a[1] = k;
    }
  };
  EXPECT_TRUE(is_refused({line(top + 3) + ": this traced loop changes", line(top + 4)}, flagged));
  EXPECT_TRUE(is_refused({"this traced loop changes"}, [](span<int> a) {
    std::vector<var<int>> now(2);
    std::vector<var<int>> next(2);
    $while (now[0] < a[0]) {
      next[0] = now[0] + 1;
      std::swap(now, next);
    }
  }));
  EXPECT_TRUE(is_refused({"this traced loop changes"}, [](span<int> a) {
    int passes = 0;
    $for (var<int> k = 0, k < a[0], ++k) a[1] += passes++ / 3;
  }));
}

TEST(host_state, a_plain_counter_that_would_end_a_loop_is_refused) {
  EXPECT_TRUE(is_refused({"a counter must be a var"}, [](span<int> a) {
    $for (int k = 0, k < 1'000'000, ++k) {
      $if (a[0] > 0) $break;
    }
  }));
  EXPECT_TRUE(is_refused({"nothing in the loop"}, [](span<int> a) {
    var<int> sum;
    $while (true) sum += a[0];
    a[1] = sum;
  }));
  EXPECT_TRUE(is_refused({"through an atomic_ref"}, [](span<int> a) {
    $for (var<int> k = 0, k < a[2], ++k) {
      $while (a[k] == 0) {
      }
      a[1] += 1;
    }
  }));
  EXPECT_TRUE(is_refused({"this traced loop changes"}, [](span<int> a) {
    int steps = 0;
    $while (a[0] > 1 && steps < 1000) a[0] -= 1, ++steps;
  }));
  EXPECT_TRUE(is_refused({"this traced loop changes"}, [](span<int> a) {
    int steps = 0;
    $while (a[0] > 1) {
      $if (++steps == 20 || --a[0] == 5) $break;
    }
  }));
  const bool is_bounded = shared_queue().get_device().compute_units() > 0;
  EXPECT_EQ(result_of([&](span<int> a) {
              $while (!is_bounded || a[0] < 6) ++a[0];
            })[0],
            6);
}

TEST(host_state, a_pointer_that_both_arms_set_is_refused_and_not_followed_while_null) {
  KJ_EXPECT_ERROR(invalid, "changes a plain C++ object", kernel{"k", [](item<1> i, span<int> a, span<int> b) {
                                                                  const span<int>* chosen = nullptr;
                                                                  $if (i == 0)
                                                                    chosen = &a;
                                                                  else
                                                                    chosen = &b;
                                                                  (*chosen)[i] = 1;
                                                                }});
}

TEST(host_state, an_object_outside_the_lambda_is_refused_too) {
  int sign = 1;
  const auto siblings = [&](span<int> a) {
    $if (a[0] < 0) sign = -1;
    $if (a[1] > 0) a[0] = sign;
  };
  EXPECT_TRUE(is_refused({line(__LINE__ - 2) + ": this line", line(__LINE__ - 3), "traced_once"}, siblings));
  int next = 0;
  EXPECT_TRUE(is_refused({"outside the lambda"}, [&](span<int> a) {
    const function append{[&](var<int> x) { a[next++] = x; }};
    append(1);
    append(2);
  }));
  const buffer<int> x = zeros<int>(4);
  int scale = 1;
  const auto scaled = [&](var<int> v) {
    $if (v < 0) scale = 2;
    return v * scale;
  };
  KJ_EXPECT_ERROR(invalid, "outside the lambda", shared_queue().assign(x, elementwise(scaled, x)));
}

TEST(host_state, right_uses_of_it_are_left_alone) {
  int seed = 6;
  const ints got = result_of([&](span<int> a) {
    $if (a[0] > 0) a[1] = ++seed;
  });
  EXPECT_EQ(got[1], 7);
  EXPECT_EQ(result_of([](span<int> a) {
              static const function twice{[](var<int> x) { return 2 * x; }};
              std::array<var<int>, 2> now{1, 1};
              std::array<var<int>, 2> next{};
              unroll(2);
              $for (var<int> k = 0, k < a[0], ++k) {
                std::vector<var<int>> terms;
                for (int n = 0; n < 2; ++n) terms.push_back(now[n]);
                next = {now[1], terms[0] + terms[1]};
                std::swap(now, next);
              }
              a[0] = twice(now[1]);
            }),
            (ints{10, 5, 7, 9}));
}

TEST(host_state, a_lambda_runs_once_if_it_is_straight_or_asks_to) {
  int runs = 0;
  const kernel straight{"straight", [&](nd_item<1> it, span<int> a) {
                          a[it] = reduce_over_group(it.get_group(), a[it], plus{}) + ++runs;
                        }};
  EXPECT_EQ(runs, 1);
  const function next{properties{traced_once}, [&] { return ++runs; }};
  const kernel drawing{"drawing", properties{traced_once}, [&](item<1> /*i*/, span<int> a) {
                         const function inner{[&] { return ++runs; }};
                         for (const auto k : loop(0, 2)) a[k] = 100 * next() + 10 * inner() + runs;
                         ++runs;
                       }};
  EXPECT_EQ(runs, 4);
  const buffer<int> out = zeros<int>(2);
  shared_queue().launch(drawing, 1, out);
  EXPECT_EQ(shared_queue().read(out), ints(2, 233));
}

TEST(host_state, a_static_var_is_refused) {
  EXPECT_TRUE(is_refused({"drop the static"}, [](span<int> a) {
    static var<int> calls = 0;
    a[0] = ++calls;
  }));
  EXPECT_TRUE(is_refused({"drop the static"}, [](span<int> a) {
    static private_array<int, 2> seen{uninitialized};
    a[0] = seen[0];
  }));
}

TEST(jumps, a_return_in_a_plain_helper_is_refused_unless_nothing_follows) {
  constexpr int top = __LINE__;
  const auto put = [](span<int> a, var<int> v) {
    $if (v < 4) $return;
    a[1] = v;
  };
  const auto followed = [&](span<int> a) {
    put(a, a[0]);
    a[0] = 7;
  };
  EXPECT_TRUE(is_refused({line(top + 2), line(top + 7), "kerjit::function", "$exit"}, followed));
  EXPECT_TRUE(is_refused({"would also skip"}, [&](span<int> a) {
    $if (a[3] < 0) {
      put(a, 1);
    } else {
      $while (a[0] > 0) put(a, a[0]--);
    }
  }));
  EXPECT_EQ(result_of([&](span<int> a) {
              $if (a[0] < 0) {
                put(a, 1);
                $return;
              }
              $if (a[3] > 0)
                put(a, a[2]);
              else
                a[0] = 1;
            }),
            (ints{3, 7, 7, 9}));
}

TEST(jumps, a_return_or_a_break_that_would_skip_a_destructor_is_refused) {
  struct unlock {
    span<int> memory;
    ~unlock() { memory[3] = 0; }
  };
  EXPECT_TRUE(is_refused({"would also skip"}, [](span<int> a) {
    const unlock at_end{a};
    $if (a[0] > 0) $return;
  }));
  EXPECT_TRUE(is_refused({"skip a destructor"}, [](span<int> a) {
    for (const auto k : loop(0, 4)) {
      $if (a[k] > 0) {
        const unlock at_end{a};
        $break;
      }
    }
  }));
}

TEST(jumps, exit_ends_the_item_from_a_helper_or_a_function) {
  const function checked{[](var<int> v) {
    $if (v == 7) $exit;
    return v + 1;
  }};
  EXPECT_EQ(result_of([&](span<int> a) {
              for (const auto k : loop(0, 4)) a[k] = checked(a[k]);
            }),
            (ints{4, 6, 7, 9}));
}

TEST(jumps, a_break_or_a_continue_that_plain_code_would_catch_is_refused) {
  for (const int mode : {0, 1}) {
    EXPECT_TRUE(is_refused({"inside a plain loop or switch"}, [=](span<int> a) {
      for (const auto k : loop(0, 4)) {
        switch (mode) {
          case 0: a[k] = 1; $break;
          default: $break;
        }
        if (mode == 1) a[k] = 2;
      }
    }));
  }
  EXPECT_TRUE(is_refused({"inside a plain loop or switch"}, [](span<int> a) {
    $while (a[0] < 9) {
      for (int k = 0; k < 4; ++k) {
        if (k == 2) $continue;
        a[k] += 1;
      }
    }
  }));
}

TEST(jumps, a_break_may_stand_directly_in_a_loop) {
  EXPECT_EQ(result_of([](span<int> a) {
              for (const auto k : loop(0, 4)) {
                $if (a[k] < 6) $continue;
                a[0] = k;
                $break;
              }
              $for (var<int> k = 3, k >= 0, --k) {
                $if (a[k] > 8) $continue;
                a[1] = k;
                $break;
              }
            }),
            (ints{2, 2, 7, 9}));
}

TEST(jumps, an_endless_recursion_is_refused) {
#ifndef __SANITIZE_THREAD__  // This one fills the stack, and ThreadSanitizer gives up at 65,536 frames.
  EXPECT_TRUE(is_refused({"write it as a loop"}, [](span<int> a) {
    std::function<void(var<int>)> add = [&](var<int> n) {
      $if (n < 1) $return;
      add(n - 1);
      a[0] += n;
    };
    add(a[1]);
  }));
#endif
  EXPECT_TRUE(is_refused({"write it as a loop"}, [](span<int> a) {
    std::function<var<int>(var<int>)> factorial = [&](var<int> n) {
      return $cond(n < 2, 1, n * factorial(n - 1));
    };
    a[0] = factorial(a[1]);
  }));
  EXPECT_TRUE(is_refused({"cannot call itself"}, [](span<int> /*a*/) {
    const function<void(var<int>)> again{[&](var<int> n) { again(n); }};
  }));
}

/// Nested branches and loops, with one statement that changes some state and one that uses it.
class random_program {
 public:
  explicit random_program(unsigned seed) : random_{seed} {
    const int statements = seed % 16 == 0 ? 200 : 3 + below(12);
    for (int n = 0; n < statements; ++n) {
      const int into = below(static_cast<int>(blocks_.size()));
      const auto is = static_cast<kind>(below(3));
      if (is == kind::store && n > 0) {
        insert(into, {kind::store});
      } else {
        const int first = static_cast<int>(blocks_.size());
        insert(into, {is == kind::loop ? kind::loop : kind::branch, first});
        blocks_.push_back({into, is == kind::loop});
        if (is != kind::loop) blocks_.push_back({into, false});
      }
    }
    writer_block_ = 1 + below(static_cast<int>(blocks_.size()) - 1);
    reader_block_ = below(static_cast<int>(blocks_.size()));
    insert(writer_block_, {kind::write});
    insert(reader_block_, {kind::read});
    is_large_ = statements == 200;
  }

  /// Whether the reader can run after the writer, and also without it.
  [[nodiscard]] bool is_faulty() const {
    if (is_written_first()) return !is_inside(reader_block_, writer_block_);
    for (int b = writer_block_; b != 0; b = blocks_[b].parent) {
      if (blocks_[b].is_loop && is_inside(reader_block_, b)) return true;
    }
    return false;
  }
  [[nodiscard]] bool is_written_first() const { return first_met(0) == kind::write; }
  [[nodiscard]] bool is_large() const { return is_large_; }

  void trace(const span<int>& a, const std::function<void()>& write, const std::function<void()>& read,
             int block_index = 0) const {
    for (const statement& s : blocks_[block_index].statements) {
      if (s.is == kind::store) a[1] += 1;
      if (s.is == kind::write) write(), a[2] = 0;
      if (s.is == kind::read) read();
      if (s.is == kind::loop) {
        for (const auto k : loop(0, a[3])) a[1] += k, trace(a, write, read, s.block);
      } else if (s.is == kind::branch) {
        $if (a[s.block % 4] > 4)
          a[1] += 2, trace(a, write, read, s.block);
        else
          trace(a, write, read, s.block + 1);
      }
    }
  }

 private:
  enum class kind : std::uint8_t { store, branch, loop, write, read };
  struct statement {
    kind is;
    int block = 0;
  };
  struct block {
    int parent;
    bool is_loop;
    std::vector<statement> statements{};
  };

  [[nodiscard]] std::optional<kind> first_met(int block_index) const {
    for (const statement& s : blocks_[block_index].statements) {
      if (s.is == kind::write || s.is == kind::read) return s.is;
      const int blocks = int{s.is != kind::store} + int{s.is == kind::branch};
      for (int n = 0; n < blocks; ++n) {
        if (const std::optional<kind> met = first_met(s.block + n)) return met;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_inside(int inner, int outer) const {
    while (inner > outer) inner = blocks_[inner].parent;
    return inner == outer;
  }
  int below(int bound) { return static_cast<int>(random_() % bound); }
  void insert(int into, statement s) {
    std::vector<statement>& list = blocks_[into].statements;
    list.insert(list.begin() + below(static_cast<int>(list.size()) + 1), s);
  }

  std::mt19937 random_;
  std::vector<block> blocks_{{0, false}};
  int writer_block_;
  int reader_block_;
  bool is_large_;
};

bool is_accepted(const body& code) {
  try {
    const kernel k{"k", [&](item<1> /*i*/, span<int> a) { code(a); }};
    return true;
  } catch (const error& refusal) {
    EXPECT_NE(std::string_view{refusal.what()}.find("C++ object"), std::string_view::npos) << refusal.what();
    return false;
  }
}

template <class State>
bool is_accepted_with(const random_program& program) {
  return is_accepted([&](span<int> a) {
    State sign = 1;
    program.trace(a, [&] { sign = -1; }, [&] { a[0] += sign; });
  });
}

template <class Pair>
bool is_accepted_with_swapped(const random_program& program) {
  return is_accepted([&](span<int> a) {
    Pair now{0, 0};
    Pair next{0, 0};
    program.trace(a, [&] { std::swap(now, next); }, [&] { a[0] += now[1]++; });
  });
}

TEST(host_state, random_faults_are_refused_and_their_twins_are_not) {
  int faults = 0;
  for (unsigned seed = 0; seed < 160; ++seed) {
    SCOPED_TRACE(seed);
    const random_program program{seed};
    EXPECT_TRUE(is_accepted_with<var<int>>(program));
    EXPECT_EQ(is_accepted_with<int>(program), !program.is_faulty());
    if (!program.is_faulty()) continue;
    ++faults;
    EXPECT_TRUE((is_accepted_with_swapped<std::array<var<int>, 2>>(program)));
    EXPECT_FALSE(is_accepted_with_swapped<std::vector<var<int>>>(program));
    if (!program.is_written_first() || program.is_large()) continue;
    int outer = 1;
    EXPECT_FALSE(
        is_accepted([&](span<int> a) { program.trace(a, [&] { outer = -1; }, [&] { a[0] += outer; }); }));
  }
  EXPECT_GT(faults, 60);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
