// A tensor map that a user passes by value becomes a parameter of its own.
#include "jit/cuda/nvrtc.hpp"
#include "tests/support/own_tensor_map.hpp"
#include "tests/support/testing.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

TEST(own_tensor_maps, reach_the_copy_engine_as_parameters) {
  const jit::target hopper = jit::target::cuda(90);
  const ir::function lowered =
      jit::lower(canonical_of([](nd_item<1> it, span<float> out, var<own_tensor_map> map) {
                   multiply_by_own_ptx(it, out, map);
                 }),
                 {}, hopper);
  ASSERT_EQ(lowered.metadata.tensor_maps.size(), 1U);
  EXPECT_EQ(lowered.metadata.tensor_maps[0].copied_from, lowered.metadata.parameters[1].offset);
  EXPECT_FALSE(ir::contains(lowered, ir::opcode::private_memory));
  const jit::cuda::nvrtc compiler{jit::cuda::find_nvrtc("")};
  EXPECT_TRUE(compiler.compile(emitted(lowered, hopper), hopper, jit::cuda::nvrtc::product::cubin)
                  .code.starts_with("\177ELF"));
}

TEST(own_tensor_maps, are_refused_once_changed) {
  const jit::canonical_kernel changing =
      canonical_of([](nd_item<1> it, span<float> out, var<own_tensor_map> map) {
        map.opaque[0] += 16;
        multiply_by_own_ptx(it, out, map);
      });
  KJ_EXPECT_ERROR(kernel_not_supported, "a tensor map in an item's own memory",
                  jit::lower(changing, {}, jit::target::cuda(90)));
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
