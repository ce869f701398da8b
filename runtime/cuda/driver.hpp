// The CUDA driver as a table of functions, so that it is opened at run time and tests can stand in for it.
#pragma once

#include <cudaTypedefs.h>

#include <string>
#include <string_view>

namespace kerjit::backend::cuda {

struct driver {
#define KJ_DRIVER_FUNCTION(member, name, version) PFN_##name##_v##version member = nullptr;
#include "runtime/cuda/driver.def"

  /// Throws errc::feature_not_supported, naming the library or the function that is missing.
  static driver open(const std::string& library);

  using finder = PFN_cuGetProcAddress_v12000;
  /// Likewise, from the library's cuGetProcAddress.
  static driver resolve(finder find, std::string_view library);

  [[nodiscard]] bool has_loops() const { return graph_conditional_handle_create != nullptr; }

  /// Throws the kerjit::error that fits the failure. `action` reads as in "cannot <action>".
  void check(CUresult result, std::string_view action) const {
    if (result != CUDA_SUCCESS) fail(result, action);
  }
  [[noreturn]] void fail(CUresult result, std::string_view action) const;
};

}  // namespace kerjit::backend::cuda
