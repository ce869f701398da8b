// The instruction that ptxas gets wrong reaches no GPU, and avoiding it costs no optimisation.
#include "jit/cuda/miscompiles.hpp"

#include <kerjit/dsl.hpp>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "jit/cuda/nvrtc.hpp"
#include "jit/engine/engine.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using jit::cuda::nvrtc;
using spelling = var<int> (*)(var<int> i, var<int> key);

/// Only NVVM sees that it is -i.
var<int> disguised(var<int> i, var<int> key) { return ((i ^ key) ^ ~key) + 1; }

class negated_shifts : public testing::Test {
 protected:
  static jit::canonical_kernel kernel_with(spelling negation) {
    return canonical_of([&](nd_item<1> it, span<int> out, span<const int> in, var<int> key) {
      const var<int> i = it.get_global_id(0);
      $if (i < in.size()) {
        $if (in[i] > 0) out[i] = 1;
        out[i] += in[i] + (negation(i, key) >> 5);
      }
    });
  }

  nvrtc::output compiled(spelling negation, nvrtc::product wanted = nvrtc::product::cubin) const {
    return compiler.compile(emitted(jit::lower(kernel_with(negation), small, target), target), target,
                            wanted);
  }

  static bool was_assembled_again(const nvrtc::output& made) {
    return std::ranges::count(made.options, jit::cuda::ptx_mended) != 0;
  }

  const jit::variant small{{.small = true}, {}};
  const jit::target target = jit::target::cuda(90);
  const nvrtc compiler{jit::cuda::find_nvrtc("")};
};

TEST_F(negated_shifts, are_not_in_the_source_however_the_negation_is_spelled) {
  const std::vector<spelling> spellings{
      [](var<int> i, var<int>) { return -i; },
      [](var<int> i, var<int>) { return ~i + 1; },
      [](var<int> i, var<int>) { return ~(i - 1); },
      [](var<int> i, var<int> key) { return (key - i) - key; },
      [](var<int> i, var<int> key) { return key - (i + key); },
      [](var<int> i, var<int>) { return 2 * i - 3 * i; },
      [](var<int> i, var<int>) { return cast<int>(~cast<unsigned>(i) + 1U); }};
  for (std::size_t n = 0; n < spellings.size(); ++n) {
    const nvrtc::output made = compiled(spellings[n]);
    EXPECT_FALSE(jit::cuda::has_negated_shift(made.code) || was_assembled_again(made)) << n;
  }
}

TEST_F(negated_shifts, leave_other_sums_alone) {
  const std::vector<spelling> others{[](var<int> i, var<int>) { return ~i + 2; },
                                     [](var<int> i, var<int> key) { return key - i; },
                                     [](var<int> i, var<int>) { return i - 3 * i; }};
  for (const spelling other : others)
    EXPECT_EQ(emitted(jit::lower(kernel_with(other), small, target), target).find("kj_negate"),
              std::string::npos);
}

TEST_F(negated_shifts, are_not_in_ptx_for_a_driver_to_finish) {
  const std::string ptx = compiled(disguised, nvrtc::product::ptx).code;
  EXPECT_NE(ptx.find("bfe.s32"), std::string::npos);
  const nvrtc::output made = compiler.compile(jit::cuda::source_of_ptx(ptx), target, nvrtc::product::cubin);
  EXPECT_FALSE(jit::cuda::has_negated_shift(made.code) || was_assembled_again(made));
  EXPECT_EQ(jit::cuda::mend_ptx("shr.s32 a, b, 5; shr.s32 a, b, c; shr.s32 a, b, 256; shr.u32 a, b, 5;"),
            "bfe.s32 a, b, 5, 32; shr.s32 a, b, c; shr.s32 a, b, 256; shr.u32 a, b, 5;");
}

TEST(clamps_with_tests, are_found_and_replaced) {
  EXPECT_EQ(
      jit::cuda::mend_ptx("max.s32 a, b, 0; max.s32 a, b, 1; red.max.s32 [a], 0; max.s32.relu a, b, 0;"),
      "cvt.sat.u32.s32 a, b; max.s32 a, b, 1; red.max.s32 [a], 0; max.s32.relu a, b, 0;");
  const nvrtc compiler{jit::cuda::find_nvrtc("")};
  if (compiler.version() != std::pair{13, 0}) GTEST_SKIP() << "this NVRTC may not make the instruction";
  const jit::canonical_kernel clamping = canonical_of([](nd_item<1> it, span<int> x, span<int> changed) {
    const var<int> before = +x[it];
    const var<int> after = max(min(before, changed[1]), 0);
    x[it] = after;
    $if (after != before) changed[0] = 1;
  });
  for (const int arch : {90, 100}) {
    const jit::target target = jit::target::cuda(arch);
    const nvrtc::output made =
        compiler.compile(emitted(jit::lower(clamping, {}, target), target), target, nvrtc::product::cubin);
    EXPECT_EQ(std::ranges::count(made.options, jit::cuda::ptx_mended), 1);
    EXPECT_FALSE(jit::cuda::has_clamp_with_test(made.code));
  }
}

TEST_F(negated_shifts, that_nvvm_forms_are_found_replaced_and_logged) {
  if (compiler.version() > std::pair{13, 0}) GTEST_SKIP() << "this NVRTC may not make the instruction";
  const nvrtc::output made = compiled(disguised);
  EXPECT_TRUE(was_assembled_again(made));
  EXPECT_FALSE(jit::cuda::has_negated_shift(made.code));

  support::settings settings = jit::read_settings();
  settings.log = settings.compile.line_info = true;
  settings.log_file = settings.cache_directory.string() + ".log";
  const auto artifact = jit::engine{settings}.get(
      {std::make_shared<const jit::canonical_kernel>(kernel_with(disguised)), small, target});
  EXPECT_GT(artifact->usage.registers, 4U);
  std::ostringstream log;
  log << std::ifstream{settings.log_file}.rdbuf();
  std::filesystem::remove(settings.log_file);
  EXPECT_NE(log.str().find("assembled again"), std::string::npos) << log.str();
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
