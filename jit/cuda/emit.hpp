// Lowered IR as readable CUDA C++ that includes no header.
#pragma once

#include <span>
#include <string>

#include "jit/compiler.hpp"

namespace kerjit::jit::cuda {

/// One program. Each kernel is `extern "C"` and takes its argument block, of `metadata.argument_bytes`, and
/// then its tensor maps and the number of its counter, if it has those. Compile it with --fmad=false.
std::string emit(std::span<const compile_input> inputs, const target& for_target);

}  // namespace kerjit::jit::cuda
