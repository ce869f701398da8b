#include "runtime/device/back_ends.hpp"

#include <array>

#if KJ_WITH_CPU
#include "runtime/cpu/device.hpp"
#endif
#if KJ_WITH_CUDA
#include "runtime/cuda/device.hpp"
#endif

// `is_built` expands to 0 or 1.
#define KJ_FINDER(name, is_built) KJ_FINDER_IF(name, is_built)
#define KJ_FINDER_IF(name, is_built) KJ_FINDER_##is_built(name)
#define KJ_FINDER_0(name) nullptr
#define KJ_FINDER_1(name) backend::name::find_devices

namespace kerjit::runtime {

std::span<const back_end> back_ends() {
  static constexpr std::array all{
      back_end{jit::backend::cuda, "gpu", "sm_75 or later", KJ_FINDER(cuda, KJ_WITH_CUDA)},
      back_end{jit::backend::cpu, "", "", KJ_FINDER(cpu, KJ_WITH_CPU)},
  };
  return all;
}

}  // namespace kerjit::runtime
