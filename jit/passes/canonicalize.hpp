// The passes that every variant of a kernel shares.
#pragma once

#include "jit/variants/canonical_kernel.hpp"

namespace kerjit::jit {

/// Takes IR as the tracer left it, or as another build made it canonical. Throws errc::invalid for a kernel
/// that no device could run.
canonical_kernel canonicalize(const ir::function& traced);

/// Likewise for IR that this build has made canonical.
canonical_kernel from_canonical(ir::function canonical);

}  // namespace kerjit::jit
