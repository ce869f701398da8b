// The passes that every target runs: what each assumes and guarantees. pipeline.cpp holds the order.
//
// Each takes valid IR and gives valid IR with the same meaning, in time linear in the two. A pass may leave
// dead or repeated instructions behind for `simplify`.
#pragma once

#include <kerjit/error.hpp>

#include <cstdint>
#include <span>
#include <string_view>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/print.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::passes {

/// Applies the kernel's declared properties: fixes the sub-group size, marks fast math, and turns each float
/// multiplication whose only use is an addition into a fused multiply-add. It runs on IR as traced, before
/// anything is shared or folded, so that which products round never depends on the variant or the back end.
ir::function apply_properties(const ir::function& f);

/// Replaces a short `if` that only computes and assigns by selects.
ir::function flatten_branches(const ir::function& f);

/// Replaces `constant` parameters and the target's architecture by their values. For a target that cannot
/// overlap launches, drops hand-placed waits and triggers.
ir::function specialize(const ir::function& f, const variant& wanted, const target& for_target);

/// Replaces the 8-bit floats and tf32 by unsigned integers, and their conversions by arithmetic or by one of
/// the target's `extensions`.
ir::function lower_storage_floats(const ir::function& f, std::uint32_t extensions);

/// Makes the strides of mdspans what the launch has found: 1, or the same values as another mdspan's. In a
/// `small` launch they are read as 32-bit numbers.
ir::function fix_strides(const ir::function& f, const launch_facts& facts);

/// Moves `require_local_size` to the metadata, and folds what is then known of the work-group's shape and, in
/// a `small` launch without one, of the global offset. Assumes that the required sizes have been folded.
ir::function fix_launch_shape(const ir::function& f, const launch_facts& facts);

/// Turns each `fault` into a report in the launch's fault record, after which the item returns. Emits
/// `global_id` and `global_offset`, for `lower_ids`.
ir::function lower_faults(const ir::function& f);

/// Emits such a report. `message` indexes the function's strings.
void report_fault(ir::builder& out, std::uint64_t message, std::span<const ir::value> shown = {});

/// Resolves `may_have_returned`: false unless a `return_` that only part of the group takes can come first,
/// or be what the items that skip a branch around it go on to.
ir::function resolve_returns(const ir::function& f);

/// Copies the body of each loop whose trip count is known, innermost first, if it was asked for or if the
/// copies have at most `budget` instructions. One call unrolls one level of a nest.
ir::function unroll_loops(const ir::function& f, std::uint32_t budget, bool small);

/// Uses the bounds of integers: folds comparisons that they decide, and does in 32 bits what fits there.
ir::function narrow_integers(const ir::function& f, bool small);

/// Only drops the bounds from addresses.
ir::function drop_bounds(const ir::function& f);

/// Replaces private memory that is only accessed at constant offsets by variables.
ir::function promote_private_memory(const ir::function& f);

/// Replaces private memory that holds nothing but a copy of some arguments, as an array in a by-value struct
/// does, by the argument block itself.
ir::function read_arguments_in_place(const ir::function& f);

/// Replaces a long run of stores that copies arguments or constants to private memory by a loop, which reads
/// the argument block or a table.
ir::function roll_copies(const ir::function& f);

/// Gives each work-group allocation one instruction, at the start, and records the kernel's memory sizes.
/// Throws errc::invalid if a size or an unroll count is not a constant, or is past its limit.
ir::function lay_out_memory(const ir::function& f);

/// Makes the items of a range kernel that lie past its range do nothing.
ir::function guard_range(const ir::function& f, bool small);

/// Replaces each `combine` and `partial_index` by accesses to a reducer's partial results, which
/// `ir::reducer_argument` describes. With `item_threads`, a sub-group leaves one, unless an item may return
/// before others meet. Assumes that items have been mapped to threads, and faults lowered.
ir::function lower_reducers(const ir::function& f, bool item_threads);
bool uses_reducers(const ir::function& f);
/// For a back end that lowers reducers itself: says in the metadata that their partial results are updated.
void note_partial_results(ir::function& f);

/// Replaces global ids, sizes and offsets by arguments and by the ids of groups and of items within them.
ir::function lower_ids(const ir::function& f, const launch_facts& facts);

/// Throws an error that names the kernel.
[[noreturn]] inline void refuse(const ir::function& f, errc code, std::string_view problem) {
  throw ir::kernel_error(code, f.metadata, problem);
}

}  // namespace kerjit::jit::passes
