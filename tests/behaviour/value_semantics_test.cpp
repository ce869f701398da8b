// A kernel means what the same C++ means.
#include <optional>
#include <utility>

#include "tests/support/kernels.hpp"

namespace kerjit::test {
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
#include "tests/behaviour/value_semantics.inc"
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
#include "tests/behaviour/value_semantics.inc"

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
  const auto stray = [](item<1> /*i*/) { $break; };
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
}  // namespace kerjit::test
