// The CUDA back end's compiler: generated CUDA C++ through NVRTC.
#pragma once

#include <memory>
#include <string>

#include "jit/compiler.hpp"
#include "jit/cuda/options.hpp"

namespace kerjit::jit::cuda {

/// `nvrtc_library` is a path, or empty to search.
std::unique_ptr<compiler> make_compiler(std::string nvrtc_library, driver_query driver_version);

/// The PTX that NVRTC makes of a kernel's generated source.
std::string to_ptx(const std::string& generated_source, const target& for_target, const program_options& how,
                   const std::string& nvrtc_library);

}  // namespace kerjit::jit::cuda
