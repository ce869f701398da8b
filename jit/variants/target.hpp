// What code is compiled for.
#pragma once

#include <cstdint>
#include <string>

namespace kerjit::jit {

enum class backend : std::uint8_t { cuda, cpu };

struct target {
  jit::backend backend = backend::cuda;
  /// "sm_90", or a name for the CPU's instruction set. It fixes every feature that the code may use.
  std::string name;
  int cuda_arch = 0;  ///< 90 for sm_90; 0 for a CPU.

  static target cuda(int arch) { return {backend::cuda, "sm_" + std::to_string(arch), arch}; }

  /// Whether kernels get dependency waits, so that they may be launched to overlap their predecessor.
  [[nodiscard]] bool can_overlap() const { return cuda_arch >= 90; }

  friend bool operator==(const target&, const target&) = default;
};

}  // namespace kerjit::jit
