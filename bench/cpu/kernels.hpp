// The suite's kernels in the DSL.
#pragma once

#include <kerjit/kerjit.hpp>

#include <functional>

#include "bench/cpu/cases.hpp"

namespace kerjit::bench {

struct case_buffers {
  buffer<float> out, a, b;
};

/// Traces the case's kernel, and gives what launches it.
std::function<void()> trace_case(const suite_case& each, queue& q, const case_buffers& data);

}  // namespace kerjit::bench
