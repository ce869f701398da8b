// Compiling ahead of the first launch.
#pragma once

#include <kerjit/runtime/shared.hpp>

#include <string_view>

namespace kerjit {

/// Makes the kernels in a bundle from `kerjit-cache export` available, as KERJIT_BUNDLE does. Throws
/// errc::invalid if the file cannot be read.
void load_bundle(std::string_view path);

/// From `queue::precompile`: kernels that another thread is compiling. A launch that needs one of them
/// waits for it. The last copy's destructor waits for all, so a result that is not kept means "compile now".
class compilation {
 public:
  compilation() = default;

  [[nodiscard]] bool is_complete() const;

  /// Blocks, then throws the first kernel's failure, if any. The other kernels are ready all the same.
  void wait() const;

 private:
  friend detail::access;
  explicit compilation(detail::shared<runtime::compilation_state> state) : state_{std::move(state)} {}

  detail::shared<runtime::compilation_state> state_;
};

}  // namespace kerjit
