// The instruction sets that the CPU back end compiles for.
#pragma once

#include <cstdint>
#include <string_view>

#include "jit/variants/target.hpp"

namespace kerjit::jit::cpu {

enum class isa_level : std::uint8_t { baseline, avx2, avx512 };

struct isa {
  isa_level level;
  std::string_view name;      ///< Of its `jit::target`.
  std::string_view llvm_cpu;  ///< An x86-64 microarchitecture level.
  std::uint32_t register_bytes;
};

/// Throws errc::invalid if there is none of that name.
const isa& isa_named(std::string_view name);

/// The target named "avx512", "avx2" or "baseline"; for an empty name, the best that this processor runs.
/// Loads nothing. Throws errc::invalid for another name, and errc::feature_not_supported for an instruction
/// set that the processor lacks.
target host_target(std::string_view isa_name);

}  // namespace kerjit::jit::cpu
