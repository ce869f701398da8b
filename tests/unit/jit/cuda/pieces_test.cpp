// NVRTC's time is linear in a long kernel, because it gets that kernel as small functions.
#include <kerjit/dsl.hpp>

#include <algorithm>

#include "jit/analysis/gpu/crossings.hpp"
#include "jit/analysis/inline_ptx.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "support/words.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

const jit::target hopper = jit::target::cuda(90);

ir::function branches(int count, std::string_view assembly = "") {
  const jit::canonical_kernel kernel = canonical_of([&](nd_item<1> it, span<float> memory) {
    var<float> x = memory[it.get_global_id(0)];
    if (!assembly.empty()) ptx(assembly, outputs{}, inputs{});
    for (int n = 0; n < count; ++n)
      $if (x > n) x = memory[it.get_global_id(0) + n];
    memory[it.get_global_id(0)] = x;
  });
  return jit::lower(kernel, {{.small = true}, {}}, hopper);
}

std::size_t lines_of_longest_function(const std::string& source) {
  std::size_t longest = 0;
  std::size_t lines = 0;
  for (const std::string& line : support::split(source, "\n")) {
    lines = line.starts_with(' ') ? lines + 1 : 0;
    longest = std::max(longest, lines);
  }
  return longest;
}

TEST(pieces, are_small_and_pass_few_values_however_long_the_kernel_is) {
  EXPECT_FALSE(jit::has_pieces(branches(500)));
  for (const int count : {1500, 4500}) {
    const ir::function cut = branches(count);
    EXPECT_LT(lines_of_longest_function(emitted(cut, hopper)), 500U) << count;
    const auto frame = std::ranges::find(cut.instructions, ir::opcode::private_memory, &ir::instruction::op);
    ASSERT_NE(frame, cut.instructions.end());
    EXPECT_LE(cut.integer(cut.operand_pool[frame->first_operand]), 64) << count;
  }
}

TEST(pieces, are_made_of_thousands_of_multiply_adds_too) {
  for (const int count : {4000, 8000}) {
    const jit::canonical_kernel chain = canonical_of([&](nd_item<1> /*it*/, span<float> memory) {
      var<float> x = memory[0];
      for (int n = 0; n < count; ++n) x = x * x + n;
      memory[0] = x;
    });
    EXPECT_EQ(jit::has_pieces(jit::lower(chain, {}, hopper)), count == 8000);
  }
}

TEST(pieces, are_assembled_apart_and_still_know_their_memory) {
  const ir::function cut = jit::passes::cut_into_pieces(branches(40), {0, 200});
  const auto made = jit::cuda::nvrtc{jit::cuda::find_nvrtc("")}.compile(
      emitted(cut, hopper), hopper, jit::cuda::nvrtc::product::ptx, options_of(cut));
  EXPECT_EQ(std::ranges::count(made.options, "--ptxas-options=-cloning=no"), 1);
  EXPECT_EQ(jit::cuda::program_options::in(made.options), jit::cuda::program_options{.pieces = true});
  EXPECT_NE(made.code.find("call.uni"), std::string::npos);
  for (const char* generic : {"\tld.f32", "\tst.f32", "\tld.b32", ".nc."})
    EXPECT_EQ(made.code.find(generic), std::string::npos) << generic;
}

TEST(pieces, do_not_part_inline_ptx_that_belongs_together) {
  for (const char* text : {".reg .pred p;", "mov.u32 %0, 1; .reg .b32 t;", "again: add.s32 %0, %0, 1;", "{",
                           "}", "ret;", "addc.cc.u32 %0, %0, 1;", "wgmma.fence.sync.aligned;"})
    EXPECT_TRUE(jit::needs_its_neighbours(text)) << text;
  for (const char* text :
       {"ld.global.L2::128B.v2.f32 {%0, %1}, [%2];", "{ .reg .pred p; again: @p bra again; }",
        "add.cc.u32 %0, %0, 1; addc.u32 %1, %1, 0;"})
    EXPECT_FALSE(jit::needs_its_neighbours(text)) << text;
  EXPECT_FALSE(jit::has_pieces(branches(1500, ".reg .pred p;")));
}

TEST(pieces, an_integer_is_never_const_as_nvrtc_would_evaluate_all_that_it_is_made_of) {
  const jit::canonical_kernel kernel =
      canonical_of([](nd_item<1> /*it*/, span<int> x) { x[0] = x[1] * 1234567 + 1; });
  const std::vector<std::string> lines =
      support::split(emitted(jit::lower(kernel, {}, hopper), hopper), "\n");
  const auto product =
      std::ranges::find_if(lines, [](const std::string& line) { return line.ends_with("* 1234567;"); });
  ASSERT_NE(product, lines.end());
  EXPECT_TRUE(support::trimmed(*product).starts_with("i32 ")) << *product;
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
