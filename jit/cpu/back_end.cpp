// What the rest of the library knows of the CPU back end. This file is part of every build.
#include "dsl/ir/extension.hpp"
#include "jit/cpu/compiler.hpp"
#include "jit/cpu/plan.hpp"

namespace kerjit::jit::cpu {
namespace {

/// On AMD's processors the instruction does twice the work of a multiply-add in the same time. Intel's have
/// fewer units for it.
bool has_fast_pair_products() {
#if KJ_WITH_CPU
  __builtin_cpu_init();
  return __builtin_cpu_is("amd") != 0 && __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

capabilities capabilities_of(const target& processor) {
  static constexpr std::array widths{8U, 16U, 32U, 64U};
  using enum ir::extension;
  constexpr std::uint32_t byte_products =
      bit_of(dot_u8_u8) | bit_of(dot_u8_i8) | bit_of(dot_i8_u8) | bit_of(dot_i8_i8);
  const bool has_avx2 = !processor.name.starts_with("baseline");
  const bool is_wide = processor.name.starts_with("avx512");
  return {.sub_group_sizes = widths,
          .fixed_local_size = true,
          .host_memory = true,
          .host_calls = true,
          .clusters = true,
          .vector_comparisons = has_avx2,
          .extensions = has_avx2 ? byte_products : 0,
          .unroll_budget = 256,  // Its code is already a sub-group wide.
          .tiles = {.vector_lanes = is_wide ? 16 : 8,
                    .vector_registers = is_wide ? 32 : 16,
                    .pair_products = is_wide && has_fast_pair_products()}};
}

}  // namespace

const back_end_traits traits{
    .title = "CPU",
    .source_file = "kernel.ll",
    .least_work_per_program = 250,
    .capabilities_of = capabilities_of,
    .cross_target = [](std::string_view) -> std::optional<target> { return std::nullopt; }};

void add_optional_passes([[maybe_unused]] std::vector<std::string_view>& names) {
#if KJ_WITH_CPU
  add_optional_planning_passes(names);
#endif
}

std::unique_ptr<compiler> installed_compiler(const support::settings& /*unused*/,
                                             const driver_query& /*unused*/) {
#if KJ_WITH_CPU
  return make_compiler();
#else
  return nullptr;
#endif
}

}  // namespace kerjit::jit::cpu
