// The descriptions of arrays that a GPU's copy engine reads.
#pragma once

#include <span>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

/// For this launch's arguments. Call it in a scope.
CUtensorMap encode(const driver& api, const ir::metadata& kernel, const ir::tensor_map& wanted,
                   std::span<const std::byte> arguments);

}  // namespace kerjit::backend::cuda
