// The name under which a compiled variant is found.
#pragma once

#include "jit/cache/digest.hpp"
#include "jit/passes/pipeline.hpp"

namespace kerjit::jit::cache {

/// Covers everything that shapes the code, except the compiler: an entry records that itself.
digest key_of(const ir::function& canonical, const variant& wanted, const target& for_target,
              const support::compile_options& options);

}  // namespace kerjit::jit::cache
