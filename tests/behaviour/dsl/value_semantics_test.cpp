// A kernel means what the same C++ means.
#include <optional>
#include <utility>

#include "tests/support/kernels.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): the macros stand for pieces of statements.
namespace native {
#define V(T) T
#define IF(test) if (test)
#define WHILE(test) while (test)
#define FOR(j, first, end) for (int j = first; j < end; ++j)
#define CFOR(init, test, step) for (init; test; step)
#define BRK break
#define CONT continue
#define SEL(test, a, b) ((test) ? (a) : (b))
#define REFUSED(...)
#define AGREES(name, ...)                                                             \
  void name([[maybe_unused]] int* a, [[maybe_unused]] int* z, [[maybe_unused]] int i, \
            [[maybe_unused]] int n, [[maybe_unused]] int* o) __VA_ARGS__
#include "tests/behaviour/dsl/value_semantics.inc"
#undef V
#undef IF
#undef WHILE
#undef FOR
#undef CFOR
#undef BRK
#undef CONT
#undef SEL
#undef REFUSED
#undef AGREES
}  // namespace native

using traced_snippet = void (*)(span<int> a, ptr<int> z, var<int> i, var<int> n, span<int> o);

auto kernel_of(traced_snippet snippet) {
  return kernel{"snippet", [&](item<1> /*it*/, span<int> a, ptr<int> z, var<int> i, var<int> n, span<int> o) {
                  snippet(a, z, i, n, o);
                }};
}

void expect_agreement(void (*native_snippet)(int*, int*, int, int, int*), traced_snippet snippet) {
  std::vector<int> a{10, 20, 30, 40};
  std::vector<int> o(4);
  const buffer<int> device_a = upload(a);
  const buffer<int> device_o = upload(o);
  native_snippet(a.data(), nullptr, 1, 1, o.data());
  shared_queue().launch(kernel_of(snippet), range{1}, device_a, nullptr, 1, 1, device_o);
  EXPECT_EQ(shared_queue().read(device_a), a);
  EXPECT_EQ(shared_queue().read(device_o), o);
}

#define V(T) var<T>
#define IF $if
#define WHILE $while
#define FOR(j, first, end) for ([[maybe_unused]] auto j : loop(first, end))
#define CFOR $for
#define BRK $break
#define CONT $continue
#define SEL $cond
#define TRACED(name, ...)                                                                           \
  void name([[maybe_unused]] span<int> a, [[maybe_unused]] ptr<int> z, [[maybe_unused]] var<int> i, \
            [[maybe_unused]] var<int> n, [[maybe_unused]] span<int> o) __VA_ARGS__
#define AGREES(name, ...)   \
  TRACED(name, __VA_ARGS__) \
  TEST(value_semantics, name) { expect_agreement(native::name, name); }
#define REFUSED(name, text, ...)                                                                     \
  TRACED(name, __VA_ARGS__)                                                                          \
  TEST(value_semantics, name) {                                                                      \
    EXPECT_TRUE(fails_with(errc::invalid, {text, "value_semantics.inc:"}, [] { kernel_of(name); })); \
  }
#include "tests/behaviour/dsl/value_semantics.inc"

// NOLINTEND(bugprone-macro-parentheses)

TEST(value_semantics, where_loads_only_from_the_arm_that_it_takes) {
  expect_agreement(
      [](int* /*a*/, int* /*z*/, int /*i*/, int /*n*/, int* o) { o[0] = 4, o[1] = 20, o[2] = 5, o[3] = 9; },
      [](span<int> a, ptr<int> z, var<int> i, var<int> n, span<int> o) {
        const auto squared = [](const var<int>& x) { return x * x; };
        const auto stores = [&] { return o[3] = 9; };
        o[0] = where(i < n, z[i], 4);
        o[1] = where(i >= n, a[i], squared(a[z[i]] + 1));
        o[2] = where(i < n, stores(), 5);
      });
}

TEST(value_semantics, guards_protect_loads_and_effects_of_each_item) {
  const auto guarded = [](item<1> i, span<int> out, span<const int> a, var<int> n) {
    out[i] = i < n && a[i] > 0;
    out[i] &= i < n && atomic_ref{out[8]}.fetch_add(1) >= 0;
    out[i] += $cond(i < n, 0 * atomic_ref{out[9]}.fetch_add(1), 0);
  };
  EXPECT_EQ(output_of<int>(10, range{8}, guarded, upload(std::vector{1, -2, 3}), 3),
            (std::vector{1, 0, 1, 0, 0, 0, 0, 0, 3, 3}));
  EXPECT_EQ(output_of<int>(10, range{8}, guarded, zeros<int>(0), 0), std::vector<int>(10));
}

TEST(value_semantics, where_guards_a_load_beside_a_helper_that_stores_or_loops) {
  expect_agreement([](int* a, int* /*z*/, int /*i*/, int /*n*/,
                      int* o) { a[0] = 0, o[0] = 4, o[1] = 5, o[2] = 11, o[3] = 1; },
                   [](span<int> a, ptr<int> z, var<int> i, var<int> n, span<int> o) {
                     // Either host compiler may evaluate a helper after a load in another argument. This
                     // forces it.
                     const auto load_then = [](ptr<int> from, const auto& helper) {
                       var<int> loaded{from[0] + 1};
                       helper();
                       return loaded;
                     };
                     o[0] = where(i < n, load_then(z, [&] { o[3] = 1; }), 4);
                     o[1] = where(n > 0 && i == n, 5, load_then(z, [&] {
                                    $while (o[3] > n) --o[3];
                                  }));
                     o[2] = where(i == n, load_then(a.data(), [&] { a[0] = 0; }), 6);
                   });
}

var<int> first_below(const var<int>& n, const ptr<int>& values, int from) {
  return from == 60 ? var<int>{0} : where(n <= from, from, values[from] + first_below(n, values, from + 1));
}

TEST(value_semantics, where_guards_every_load_of_a_long_chain) {
  expect_agreement([](int* /*a*/, int* /*z*/, int /*i*/, int /*n*/, int* o) { o[0] = 7, o[1] = 0; },
                   [](span<int> /*a*/, ptr<int> z, var<int> i, var<int> n, span<int> o) {
                     const auto positive = [](var<int> x) {
                       const auto kept = where(x > 0, x, 0);
                       return kept * kept;
                     };
                     var<int> x = 7;
                     for (int k = 1; k < 300; ++k) x = where(k < n, positive(z[k]), x);
                     o[0] = x;
                     o[1] = first_below(n - i, z, 0);
                   });
}

TEST(value_semantics, a_library_function_reads_its_arguments_when_it_is_called) {
  const auto got = output_of<float>(4, nd_range{64, 64}, [](nd_item<1> it, span<float> out) {
    work_group_static<float> running;
    $if (it.get_group().leader()) running = 10;
    group_barrier(it.get_group());
    const auto total = reduce_over_group(it.get_group(), var{1.0F}, running, plus{});
    $if (it.get_group().leader()) running = total;
    $if (it.get_local_id(0) == 63) {
      out[0] = total;
      out[1] = atomic_ref{out[0]} += out[0];
      out[2] = 1;
      sincos<float>(out[2], &out[2], &out[3]);
    }
  });
  EXPECT_EQ(got[0], 148);
  EXPECT_EQ(got[1], 148);
  EXPECT_NEAR(got[3], 0.5403, 1e-4);
}

TEST(value_semantics, a_value_belongs_to_its_block_and_its_kernel) {
  std::optional<var<int>> escaped;
  KJ_EXPECT_ERROR(invalid, "outside the block that made it", run_once<int>(1, [&](span<int> out) {
                    $if (out[0] > 0) escaped.emplace(out[0] + 1);
                    out[0] = escaped.value();
                  }));
  KJ_EXPECT_ERROR(invalid, "from another kernel",
                  run_once<int>(1, [&](span<int> out) { out[0] = escaped.value(); }));
  KJ_EXPECT_ERROR(invalid, "outside a kernel's lambda", [[maybe_unused]] const var<int> alone = 1);
  KJ_EXPECT_ERROR(invalid, "outside a kernel's lambda",
                  [[maybe_unused]] const work_group_static<int[4]> alone);
}

TEST(value_semantics, an_error_names_the_kernel_and_the_line) {
  const std::string line = "value_semantics_test.cpp:" + std::to_string(__LINE__ + 1);
  const auto stray = [](item<1> /*i*/) { const this_loop none; };
  EXPECT_TRUE(
      fails_with(errc::invalid, {"\"lost\"", line, "need a traced loop"}, [&] { kernel("lost", stray); }));
}

TEST(value_semantics, an_exception_in_a_lambda_leaves_tracing_usable) {
  const auto throws = [](span<int> out) {
    $if (out[0] > 0) throw std::out_of_range{"the user's own"};
  };
  EXPECT_THROW(run_once<int>(1, throws), std::out_of_range);
  EXPECT_EQ(run_once<int>(1, [](span<int> out) { out[0] = 3; }), std::vector{3});
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
