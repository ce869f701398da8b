#include "jit/engine/toolchain.hpp"

#include <fmt/core.h>

#include <kerjit/error.hpp>

namespace kerjit::jit {

toolchain toolchain::installed(const support::settings& configuration,
                               const std::function<int(backend)>& driver_version) {
  return {{
#define KJ_BACK_END(name) \
  name::installed_compiler(configuration, [driver_version] { return driver_version(backend::name); }),
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END
  }};
}

const compiler& toolchain::compiler_for(backend which) const {
  if (const compiler* chosen = find(which)) return *chosen;
  throw error{
      errc::feature_not_supported,
      fmt::format("this kerjit was built without its {0} back end (KERJIT_{0}=OFF)", traits_of(which).title)};
}

std::string toolchain::identity(backend which) const {
  const compiler* chosen = find(which);
  return chosen != nullptr ? chosen->identity() : "";
}

}  // namespace kerjit::jit
