// The sample applications, each beside its peers.
#pragma once

#include "bench/support/report.hpp"

namespace kerjit::bench {

void transformer_decode(report& results, const device& gpu);
void softmax_rows(report& results, const device& gpu);
void conjugate_gradient(report& results, const device& gpu);

}  // namespace kerjit::bench
