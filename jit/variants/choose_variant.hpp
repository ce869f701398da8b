// From the arguments of a launch to the variant that it runs, and the threads that this needs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "jit/variants/canonical_kernel.hpp"

namespace kerjit::jit {

struct chosen_facts {
  launch_facts facts;
  std::uint16_t skew = 0;  ///< For `launch_values::skew`.
};

/// Picks the best variant that these arguments allow, without allocating. `arguments` is the launch's whole
/// block, with the global size and offset filled in. `folded_grid` and
/// `local_size` are left to the caller.
chosen_facts choose_facts(const canonical_kernel& kernel, const target& for_target,
                          std::span<const std::byte> arguments);

/// The threads that a range kernel needs, by axis. Round them up to whole work-groups of any shape. `variant`
/// is the metadata of the compiled code; the kernel's own gives one item to a thread that may walk.
std::array<std::int64_t, 3> threads_needed(const canonical_kernel& kernel, const launch_facts& facts,
                                           const ir::metadata& variant, const ir::launch_values& values);

inline constexpr std::uint32_t usual_row_threads = 64;

/// How wide a GPU's work-group should be, for a range of several dimensions.
std::uint32_t row_threads(const canonical_kernel& kernel, const launch_facts& facts,
                          const ir::metadata& variant);

}  // namespace kerjit::jit
