// Every pass: what it assumes and what it guarantees. pipeline.cpp holds the order.
//
// Each takes valid IR and gives valid IR with the same meaning, in time linear in the two. A pass may leave
// dead or repeated instructions behind for `simplify`.
#pragma once

#include <kerjit/error.hpp>

#include <cstdint>
#include <string_view>

#include "dsl/ir/function.hpp"
#include "jit/analysis/gpu/pieces.hpp"
#include "jit/variants/canonical_kernel.hpp"
#include "jit/variants/target.hpp"
#include "jit/variants/variant.hpp"

namespace kerjit::jit::passes {

/// Applies the kernel's declared properties: fixes the sub-group size, marks fast math, and turns each float
/// multiplication whose only use is an addition into a fused multiply-add. It runs on IR as traced, before
/// anything is shared or folded, so that which products round never depends on the variant or the back end.
ir::function apply_properties(const ir::function& f);

/// Folds constants and identities, shares equal values, forwards what a variable is known to hold, resolves
/// constant branches, and removes what is unreachable or unused. Never changes a float's bits.
ir::function simplify(const ir::function& f);

/// The removal of unused instructions, variables and regions that `simplify` ends with.
ir::function remove_dead_code(const ir::function& f);

/// Replaces a short `if` that only computes and assigns by selects.
ir::function flatten_branches(const ir::function& f);

/// Replaces `constant` parameters and the target's architecture by their values. For a target that cannot
/// overlap launches, drops hand-placed waits and triggers.
ir::function specialize(const ir::function& f, const variant& wanted, const target& for_target);

/// Moves `require_local_size` to the metadata, and folds what is then known of the work-group's shape and, in
/// a `small` launch, of the global offset. Assumes that the required sizes have been folded.
ir::function fix_launch_shape(const ir::function& f, const launch_facts& facts);

/// Turns each `fault` into a report in the launch's fault record, after which the item returns. Emits
/// `global_id` and `global_offset`, for `lower_ids`.
ir::function lower_faults(const ir::function& f);

/// Turns each `print` into a line in the device's `ir::print_log`, or into a count of lost lines if that is
/// full.
ir::function lower_prints(const ir::function& f);

/// Resolves `may_have_returned`: false unless a `return_` that only part of the group takes can come first,
/// or be what the items that skip a branch around it go on to.
ir::function resolve_returns(const ir::function& f);

/// Copies the body of each loop whose trip count is known, innermost first, if it was asked for or if the
/// copies have at most `budget` instructions. One call unrolls one level of a nest.
ir::function unroll_loops(const ir::function& f, std::uint32_t budget, bool small);

/// Unrolls a short counted loop that copies between independent arrays, so that `delay_stores` can put
/// several iterations' loads in flight. It gives what `__restrict__` would, without non-coherent loads.
ir::function batch_iterations(const ir::function& f, const launch_facts& facts);

/// Uses the bounds of integers: folds comparisons that they decide, and does in 32 bits what fits there.
ir::function narrow_integers(const ir::function& f, bool small);

/// Drops the bounds from addresses, and makes each a constant offset from an address that its neighbours
/// share. With `truncate`, an index whose bound is below 2^31 is computed in wrapping 32-bit arithmetic,
/// outside loops.
ir::function split_addresses(const ir::function& f, bool small, bool truncate);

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

/// Rewrites a simplified kernel without loops so that it has no `return_`.
ir::function remove_returns(const ir::function& f);

/// In place of `guard_range`: gives each thread `menu.items_per_thread` items. With `interleave` they advance
/// together, an instruction at a time, so each item's accesses keep their order and nothing about aliasing is
/// assumed. Assumes a `small` launch and no loop. A `return_` ends all of a thread's items,
/// so only a failed check may have one.
ir::function coarsen(const ir::function& f, const variant_menu& menu, coarsening layout, bool interleave);

/// Replaces global ids, sizes and offsets by arguments and by the ids of groups and of items within them.
ir::function lower_ids(const ir::function& f, const launch_facts& facts);

/// Recovers a group's ids from its linear position in a folded grid. `items_per_thread` is along axis 0.
ir::function unfold_grid(const ir::function& f, coarsening layout, std::uint32_t items_per_thread);

/// Moves stores below the loads that they cannot affect, so that those loads are in flight together.
ir::function delay_stores(const ir::function& f, bool disjoint);

/// Puts loads of read-only data that each group has to itself, such as a matrix's rows, before loads of data
/// that all groups share, such as the vector that the preceding kernel wrote. They then precede its wait.
ir::function hoist_independent_loads(const ir::function& f);

/// Merges neighbouring loads, and stores, into aligned accesses of up to 16 bytes. Touches no other byte.
/// Assumes split addresses.
ir::function merge_accesses(const ir::function& f, bool disjoint);

/// A cluster barrier that follows another with only reads of work-group memory between them protects that
/// memory alone. So items only arrive there, and wait just before they change it or finish. For sm_90 and
/// later.
ir::function split_cluster_barriers(const ir::function& f);

/// Makes it safe to start the kernel before its predecessor ends. Before the first access through each
/// parameter the kernel waits, if that parameter's bit of `launch_values::wait_mask` is set, and every path
/// ends with a wait. It lets its successor start as `launch_values::release_early` says.
ir::function place_waits(const ir::function& f);

/// Wraps each piece of a long kernel in a `block` with the `piece_marker`, which becomes a function of its
/// own. Of the values outside it, a piece uses only those that are fixed; the rest pass through private
/// memory. It comes last, as `simplify` would undo it.
ir::function cut_into_pieces(ir::function f, piece_sizes sizes = {});

/// Throws an error that names the kernel.
[[noreturn]] void refuse(const ir::function& f, errc code, std::string_view problem);

}  // namespace kerjit::jit::passes
