// The vectoriser against a plain interpreter.
#include <random>
#include <string_view>
#include <vector>

#include "dsl/ir/print.hpp"
#include "tests/unit/cpu/on_each_isa.hpp"
#include "tests/unit/cpu/random_kernel.hpp"

namespace kerjit::test {
namespace {

constexpr std::int64_t groups = 3;
constexpr std::array<group_shape, 12> shapes{{{64, 1, 1},
                                              {40, 1, 1},
                                              {128, 1, 1},
                                              {16, 4, 1},
                                              {8, 8, 1},
                                              {5, 3, 2},
                                              {1, 1, 1},
                                              {7, 1, 1},
                                              {48, 2, 1},
                                              {1, 20, 1},
                                              {32, 1, 1},
                                              {20, 2, 2}}};

/// For a longer run: --gtest_repeat=N --gtest_shuffle, which gives each repetition other kernels.
TEST_P(cpu_code, agrees_with_an_interpreter_on_random_kernels) {
  constexpr std::uint64_t kernels = 20;
  const std::uint64_t repetition =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  const std::uint64_t first = ((repetition * 10) + std::string_view{GetParam()}.size()) * kernels;
  std::mt19937_64 random{first};
  std::vector<std::int32_t> input((2 * random_arguments::input_reach) + 1);
  for (std::int32_t& n : input) n = static_cast<std::int32_t>(random() % random_arguments::input_bound) - 30;

  for (std::uint64_t seed = first; seed < first + kernels; ++seed) {
    const group_shape shape = shapes.at(random() % shapes.size());
    ir::function f = random_cpu_kernel(seed, shape);
    f.metadata.uses.sub_groups = random() % 3 == 0;
    f.metadata.declared.sub_group_size = 8U << (random() % 4);

    std::vector<std::uint32_t> expected(
        1 + (groups * shape[0] * shape[1] * shape[2] * random_arguments::outputs_per_item), 1);
    std::vector<std::uint32_t> actual = expected;
    ir::fault_record fault{};
    random_arguments arguments{{.fault_record = reinterpret_cast<std::uint64_t>(&fault)},
                               &input[random_arguments::input_reach],
                               expected.data(),
                               static_cast<std::int32_t>(random() % 8)};
    for (std::int64_t group = 0; group < groups; ++group) interpret_group(f, arguments, shape, group);
    arguments.output = actual.data();
    run(f, &arguments, shape, groups);
    ASSERT_TRUE(actual == expected && fault.claimed == 0)
        << "seed " << seed << ", groups of " << testing::PrintToString(shape) << ", fault " << fault.claimed
        << '\n'
        << ir::print(f);
  }
}

}  // namespace
}  // namespace kerjit::test
