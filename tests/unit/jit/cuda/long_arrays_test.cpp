// The code that moves a struct does not grow with the array in it.
#include <kerjit/dsl.hpp>

#include <algorithm>

#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

struct page {
  char kind;
  int words[4096];
};
KJ_STRUCT(page, kind, words)

TEST(long_arrays_on_cuda, take_fewer_lines_than_they_have_elements) {
  const auto moves = [](nd_item<1> it, span<page> out, var<page> given) {
    const auto i = it.get_global_id(0);
    const function reset{[](const var<page>& old) {
      $if (old.kind == 0) $return_value(old);
      return var<page>{page{1, {2, 3}}};
    }};
    ++given.words[i];
    out[i] = where(i > 0, given, out[i]);
    out[i + 1] = $cond(i > 1, reset(out[0]), shift_group_left(it.get_sub_group(), out[i]));
  };
  const jit::target target = jit::target::cuda(90);
  EXPECT_LT(std::ranges::count(emitted(jit::lower(canonical_of(moves), {}, target), target), '\n'), 1000);
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
