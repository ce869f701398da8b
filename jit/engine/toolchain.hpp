// Each back end's compiler.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "jit/compiler.hpp"
#include "support/settings.hpp"

namespace kerjit::jit {

struct toolchain {
  /// Loads nothing. `driver_version` answers each compiler's `driver_query`.
  static toolchain installed(
      const support::settings& configuration,
      const std::function<int(backend)>& driver_version = [](backend) { return 0; });

  /// Null if this build leaves the back end out.
  [[nodiscard]] const compiler* find(backend which) const {
    return compilers.at(static_cast<std::size_t>(which)).get();
  }
  /// Throws errc::feature_not_supported if there is none.
  [[nodiscard]] const compiler& compiler_for(backend which) const;
  /// Empty if the compiler is missing from the build or from the machine.
  [[nodiscard]] std::string identity(backend which) const;

  std::array<std::shared_ptr<const compiler>, all_back_ends.size()> compilers;
};

}  // namespace kerjit::jit
