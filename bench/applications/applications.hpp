// The sample applications, each beside its peers.
#pragma once

#include <string_view>

#include "bench/support/report.hpp"

namespace kerjit::bench {

void transformer_decode(report& results, const device& gpu);
void llama_models(report& results, const device& gpu);
void softmax_rows(report& results, const device& gpu);
void conjugate_gradient(report& results, const device& gpu);

/// From before the GPU is opened, with the making of the weights. It needs a new process.
double seconds_to_first_token(std::string_view model);

}  // namespace kerjit::bench
