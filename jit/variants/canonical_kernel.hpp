// A traced kernel, made ready to be keyed and specialised.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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

struct chosen_facts {
  launch_facts facts;
  std::uint16_t skew = 0;  ///< For `launch_values::skew`.
};

/// Picks the best variant that these arguments allow, without allocating. `arguments` is the launch's whole
/// block, with the global size and offset filled in. `folded_grid` and
/// `local_size` are left to the caller.
chosen_facts choose_facts(const canonical_kernel& kernel, const target& for_target,
                          std::span<const std::byte> arguments);

/// The threads that a range kernel needs along axis 0. Round it up to whole work-groups of any shape.
std::int64_t threads_needed(const canonical_kernel& kernel, const launch_facts& facts,
                            const ir::launch_values& values);

}  // namespace kerjit::jit
