// One variant of one kernel for one target.
#pragma once

#include <memory>

#include "jit/variants/canonical_kernel.hpp"

namespace kerjit::jit {

struct request {
  std::shared_ptr<const canonical_kernel> kernel;
  jit::variant variant;
  jit::target target;
};

}  // namespace kerjit::jit
