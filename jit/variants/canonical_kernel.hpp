// A traced kernel, made ready to be keyed and specialised.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit {

class barrier_check;

/// Which variants would differ from the general one. Worked out once, so that a launch only reads it.
struct variant_menu {
  std::uint32_t items_per_thread = 1;  ///< In a coarsened variant; 1 if there is none.
  std::vector<std::uint32_t> streams;  ///< The parameters that `packed` accesses 16 bytes at a time.
  bool gains_from_disjoint = false;
  std::shared_ptr<const barrier_check> barriers;  ///< Null unless it can refuse some launch.
};

/// Immutable, so shared freely between threads.
struct source {
  /// Takes IR as the tracer left it, or as an earlier `source` held it, and runs the passes that every
  /// variant shares. Throws errc::invalid for a kernel that no device could run.
  static source from_trace(const ir::function& traced);
  static source from_canonical(ir::function canonical);

  ir::function function;  ///< Canonical: the same for every host compiler. The metadata is filled in.
  variant_menu menu;
};

/// Picks the best variant that these arguments allow, without allocating. `arguments` is the launch's whole
/// block, with the global size and offset filled in; the skew is written to it. `folded_grid` and
/// `local_size` are left to the caller.
launch_facts choose_facts(const source& kernel, const target& for_target, std::span<std::byte> arguments);

/// The threads that a range kernel needs along axis 0. Round it up to whole work-groups of any shape.
std::int64_t threads_needed(const source& kernel, const launch_facts& facts, const ir::launch_values& values);

}  // namespace kerjit::jit
