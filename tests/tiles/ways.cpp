#include "tests/tiles/ways.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "dsl/ir/intrinsic.hpp"
#include "jit/engine/engine.hpp"
#include "jit/passes/canonicalize.hpp"
#include "jit/passes/pipeline.hpp"
#include "jit/variants/choose_variant.hpp"
#include "tests/tiles/emulator/machine.hpp"

#if KJ_WITH_CUDA
#include "jit/cuda/nvrtc.hpp"
#include "tests/unit/jit/cuda/lowering.hpp"
#endif

namespace kerjit::test {
namespace {

const auto name_of_way = [](const testing::TestParamInfo<way>& each) { return each.param.name; };

#if KJ_WITH_CUDA
/// ptxas numbers its notices of matrix instructions that it had to run one at a time from C7500.
void assemble(const ir::function& lowered, const jit::launch_facts& facts, const jit::target& target) {
  static const jit::cuda::nvrtc compiler{jit::cuda::find_nvrtc("")};
  if (!compiler.knows(target)) return;
  const std::string log = compiler
                              .compile(emitted(lowered, target, facts), target,
                                       jit::cuda::nvrtc::product::cubin, options_of(lowered, facts))
                              .log;
  EXPECT_EQ(log.find("(C75"), std::string::npos) << log;

  // With fewer registers than the plan shares out, some threads would wait for theirs for ever.
  const auto grows = [](const ir::instruction& in) {
    return in.op == ir::opcode::intrinsic &&
           in.as<ir::intrinsic>().kind == ir::intrinsic_kind::grow_registers;
  };
  const std::uint32_t planned = 65536 / lowered.metadata.declared.work_group_size[0] / 8 * 8;
  EXPECT_TRUE(std::ranges::none_of(lowered.instructions, grows) ||
              log.find(fmt::format("Used {} registers", planned)) != std::string::npos)
      << log;
}
#else
void assemble(const auto&... /*unused*/) {}
#endif

}  // namespace

INSTANTIATE_TEST_SUITE_P(on, tiles, testing::Values(way{"device"}), name_of_way);
INSTANTIATE_TEST_SUITE_P(emulated, tiles, testing::Values(way{"sm_90", 90}, way{"sm_80", 80}), name_of_way);
INSTANTIATE_TEST_SUITE_P(DISABLED_emulated, tiles,
                         testing::Values(way{"sm_75", 75}, way{"sm_86", 86}, way{"sm_89", 89},
                                         way{"sm_100", 100}, way{"sm_120", 120},
                                         way{"sm_90_in_place", 90, {"use_producer"}},
                                         way{"sm_90_by_threads", 90, {"use_tensor_copies"}}),
                         name_of_way);

void tiles::SetUp() {
  if (GetParam().arch != 0 && on_cuda()) GTEST_SKIP() << "the emulator needs the host's memory";
}

void tiles::emulate(const detail::kernel_recipe& recipe, const launch_options& options,
                    std::span<std::byte> arguments) {
  const ir::launch_values values{.global_size = options.global_size, .wait_mask = ~0U};
  std::memcpy(arguments.data(), &values, sizeof values);
  const jit::canonical_kernel kernel = jit::canonicalize(detail::trace_kernel(recipe));
  const jit::target target = jit::target::cuda(GetParam().arch);
  jit::variant wanted{jit::choose_facts(kernel, target, arguments).facts, {}};
  for (const ir::parameter& each : kernel.function.metadata.parameters) {
    if (each.kind == ir::parameter_kind::constant)
      std::ranges::copy(arguments.subspan(each.offset, each.size_bytes),
                        std::back_inserter(wanted.constants));
  }
  const ir::function lowered =
      jit::lower(kernel, wanted, target, {.disabled_passes = GetParam().disabled_passes});
  plan = lowered.metadata.tiling.summary;
  assemble(lowered, wanted.facts, target);
  q.wait();
  try {
    emulator::run(lowered, arguments, cluster);
  } catch (const std::runtime_error& failure) {
    ADD_FAILURE() << failure.what() << ", where " << plan;
  }
}

testing::AssertionResult agree(const std::vector<double>& got, const std::vector<double>& expected,
                               double tolerance) {
  if (got.size() != expected.size())
    return testing::AssertionFailure() << got.size() << " values for " << expected.size();
  std::vector<std::size_t> wrong;
  for (std::size_t n = 0; n < got.size(); ++n) {
    if (got[n] != expected[n] && !(std::abs(got[n] - expected[n]) <= tolerance)) wrong.push_back(n);
  }
  if (wrong.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong.size() << " of " << got.size() << " differ; number " << wrong[0]
                                     << " is " << got[wrong[0]] << ", not " << expected[wrong[0]]
                                     << ", and the last is " << wrong.back();
}

}  // namespace kerjit::test
