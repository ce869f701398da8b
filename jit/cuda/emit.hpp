// Lowered IR as readable CUDA C++ that includes no header.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "jit/compiler.hpp"

namespace kerjit::jit::cuda {

/// One program. Each kernel is `extern "C"` and takes its argument block, of `metadata.argument_bytes`, as
/// its only parameter. Compile it with --fmad=false.
std::string emit(std::span<const compile_input> inputs, const target& for_target);

/// The dynamic shared memory that the kernel takes for itself, ahead of scratch.
std::uint64_t launcher_bytes(const ir::metadata& metadata);

}  // namespace kerjit::jit::cuda
