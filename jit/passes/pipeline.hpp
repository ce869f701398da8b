// The order of the passes.
#pragma once

#include <string_view>
#include <vector>

#include "jit/passes/pass.hpp"
#include "jit/variants/canonical_kernel.hpp"
#include "support/compile_options.hpp"

namespace kerjit::jit {

/// The passes that only make code faster, the back ends' own included. Sorted.
std::vector<std::string_view> optional_passes();

/// The IR of one variant, as a back end takes it. In the result:
///  - no KJ_ABSTRACT operation remains, and no `address` has a bound;
///  - a range kernel guards its own range, so any kernel is simply run in whole work-groups;
///  - sizes of memory and unroll counts are `constant` instructions, and the metadata is final;
///  - nothing follows a `leave` or a `return_` in its region;
///  - for the CPU there is no PTX, wide access, `wait_for_predecessor` or `release_dependents`, and
///    `local_size` is folded;
///  - for a target that can overlap, every path waits for the predecessor (see overlap.hpp).
/// Throws errc::kernel_not_supported or errc::invalid, naming the kernel.
ir::function lower(const canonical_kernel& kernel, const variant& wanted, const target& for_target,
                   const support::compile_options& options = {}, const pass_observer& observe = {});

}  // namespace kerjit::jit
