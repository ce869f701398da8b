#include "jit/cpu/isa.hpp"

#include <kerjit/error.hpp>

#include <algorithm>
#include <array>
#include <string>

namespace kerjit::jit::cpu {
namespace {

constexpr std::array best_first{isa{isa_level::avx512, "avx512", "x86-64-v4", 64},
                                isa{isa_level::avx2, "avx2", "x86-64-v3", 32},
                                isa{isa_level::baseline, "baseline", "x86-64", 16}};

bool runs_here(const isa& set) {
  __builtin_cpu_init();
  switch (set.level) {
    case isa_level::avx512: return __builtin_cpu_supports("x86-64-v4") != 0;
    case isa_level::avx2: return __builtin_cpu_supports("x86-64-v3") != 0;
    case isa_level::baseline: break;
  }
  return true;
}

}  // namespace

const isa& isa_named(std::string_view name) {
  const auto* found = std::ranges::find(best_first, name, &isa::name);
  if (found == best_first.end()) {
    throw error{errc::invalid,
                "'" + std::string{name} +
                    "' is not a CPU instruction set: KERJIT_CPU_ISA takes avx512, avx2 or baseline"};
  }
  return *found;
}

target host_target(std::string_view isa_name) {
  const isa& chosen = isa_name.empty() ? *std::ranges::find_if(best_first, runs_here) : isa_named(isa_name);
  if (!runs_here(chosen)) {
    throw error{errc::feature_not_supported,
                "KERJIT_CPU_ISA asks for " + std::string{chosen.name} + ", which this processor lacks"};
  }
  return {backend::cpu, std::string{chosen.name}, 0};
}

}  // namespace kerjit::jit::cpu
