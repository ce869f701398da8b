#include "jit/engine/toolchain.hpp"

#include <kerjit/error.hpp>

#include "jit/cpu/compiler.hpp"
#include "jit/cuda/compiler.hpp"

namespace kerjit::jit {

toolchain toolchain::installed([[maybe_unused]] const support::settings& configuration,
                               [[maybe_unused]] const driver_query& cuda_driver) {
  toolchain found;
#if KJ_WITH_CUDA
  found.cuda = cuda::make_compiler(configuration.nvrtc_library, cuda_driver);
#endif
#if KJ_WITH_CPU
  found.cpu = cpu::make_compiler();
#endif
  return found;
}

const compiler& toolchain::compiler_for(jit::backend which) const {
  const auto& chosen = which == backend::cuda ? cuda : cpu;
  if (chosen) return *chosen;
  throw error{errc::feature_not_supported, std::string{"this kerjit was built without its "} +
                                               (which == backend::cuda ? "CUDA back end (KERJIT_CUDA=OFF)"
                                                                       : "CPU back end (KERJIT_CPU=OFF)")};
}

std::string toolchain::identity(jit::backend which) const {
  const auto& chosen = which == backend::cuda ? cuda : cpu;
  return chosen ? chosen->identity() : "";
}

}  // namespace kerjit::jit
