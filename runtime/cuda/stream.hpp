// CUDA streams: kerjit's own, and the caller's.
#pragma once

#include <memory>

#include "runtime/cuda/gpu.hpp"

namespace kerjit::backend::cuda {

/// It does not synchronise with the legacy default stream.
std::unique_ptr<backend::stream> make_stream(const gpu& on);

/// Throws errc::invalid if it is not of the GPU's primary context.
std::unique_ptr<backend::stream> adopt_stream(const gpu& on, CUstream native);

}  // namespace kerjit::backend::cuda
