#include "runtime/device/back_ends.hpp"

#include <array>

#if KJ_WITH_CPU
#include "runtime/cpu/device.hpp"
#endif
#if KJ_WITH_CUDA
#include "runtime/cuda/device.hpp"
#endif

// `is_built` expands to 0 or 1.
#define KJ_IF_BUILT(is_built, function) KJ_IF_EXPANDED(is_built, function)
#define KJ_IF_EXPANDED(is_built, function) KJ_IF_##is_built(function)
#define KJ_IF_0(function) nullptr
#define KJ_IF_1(function) backend::function

namespace kerjit::runtime {

std::span<const back_end> back_ends() {
  static constexpr std::array all{
      back_end{jit::backend::cuda, "gpu", "sm_75 or later", KJ_IF_BUILT(KJ_WITH_CUDA, cuda::find_devices),
               KJ_IF_BUILT(KJ_WITH_CUDA, cuda::installed_driver_version)},
      back_end{jit::backend::cpu, "", "", KJ_IF_BUILT(KJ_WITH_CPU, cpu::find_devices)},
  };
  return all;
}

}  // namespace kerjit::runtime
