// Each back end's compiler.
#pragma once

#include <memory>

#include "jit/compiler.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

/// A compiler is null if this build leaves its back end out.
struct toolchain {
  /// Loads nothing.
  static toolchain installed(
      const support::settings& configuration, const driver_query& cuda_driver = [] { return 0; });

  /// Throws errc::feature_not_supported if there is none.
  [[nodiscard]] const compiler& compiler_for(jit::backend which) const;
  /// Empty if the compiler is missing from the build or from the machine.
  [[nodiscard]] std::string identity(jit::backend which) const;

  std::shared_ptr<const compiler> cuda;
  std::shared_ptr<const compiler> cpu;
};

}  // namespace kerjit::jit
