// A traced kernel, made ready to be keyed and specialised.
#pragma once

#include "dsl/ir/function.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"
#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit {

/// Immutable, so shared freely between threads.
struct canonical_kernel {
  ir::function function;  ///< Canonical: the same for every host compiler. The metadata is filled in.
  variant_choices choices;
};

}  // namespace kerjit::jit
