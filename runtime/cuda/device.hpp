// The CUDA back end's entry point.
#pragma once

#include <memory>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/cuda/driver.hpp"

namespace kerjit::backend::cuda {

/// Creates no context. Throws errc::feature_not_supported if the driver shows no device that kerjit supports.
std::vector<std::unique_ptr<backend::device>> open_all(const driver& api);

}  // namespace kerjit::backend::cuda
