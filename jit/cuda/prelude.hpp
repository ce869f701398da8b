// The few definitions that generated CUDA needs in place of headers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kerjit::jit::cuda {

/// The type names, and each helper that `kernels` mentions.
std::string prelude_for(std::string_view kernels, int arch);

std::vector<std::string> helper_names();

}  // namespace kerjit::jit::cuda
