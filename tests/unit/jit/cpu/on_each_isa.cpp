#include "tests/unit/jit/cpu/on_each_isa.hpp"

#include <kerjit/error.hpp>

#include <string>
#include <vector>

#include "jit/cpu/compiler.hpp"
#include "jit/cpu/llvm_module.hpp"
#include "runtime/cpu/memory.hpp"

namespace kerjit::test {

void cpu_code::SetUp() {
  try {
    target_ = jit::cpu::host_target(GetParam());
  } catch (const error& e) {
    ASSERT_EQ(e.code(), errc::feature_not_supported) << e.what();
    GTEST_SKIP() << e.what();
  }
}

void cpu_code::run(const ir::function& f, const void* arguments, group_shape shape,
                   std::int64_t groups) const {
  // A sweep would end at the launch's range, which the argument block does not state.
  const std::vector<std::string> disabled{"sweep_rows"};
  const jit::compile_input input{
      .lowered = &f, .facts{.small = true, .local_size = shape}, .symbol = "kernel", .passes{disabled, {}}};
  const jit::compiled_program program = jit::cpu::make_compiler()->compile({&input, 1}, target_);
  const auto object = jit::cpu::llvm_module::open().load(program.image);
  const std::size_t bytes = program.kernels[0].usage.launcher_bytes;
  backend::cpu::reusable_memory memory;
  memory.reserve(bytes);
  const jit::cpu::group_context context{.group_count = {groups, 1, 1}};
  object->find("kernel")(static_cast<const std::byte*>(arguments), &context, memory.data(),
                         memory.data() + bytes, groups);
}

INSTANTIATE_TEST_SUITE_P(on, cpu_code, testing::Values("avx512", "avx2", "baseline"),
                         [](const auto& each) { return std::string{each.param}; });

}  // namespace kerjit::test
