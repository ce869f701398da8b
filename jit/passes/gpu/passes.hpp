// The passes that map items to a GPU's threads and order their accesses: what each assumes and guarantees.
// The rules in portable/passes.hpp hold for them too.
#pragma once

#include <cstdint>

#include "dsl/ir/function.hpp"
#include "jit/analysis/gpu/pieces.hpp"
#include "jit/variants/variant.hpp"
#include "jit/variants/variant_choices.hpp"

namespace kerjit::jit::passes {

/// Turns each `print` into a line in the device's `ir::print_log`, or into a count of lost lines if that is
/// full.
ir::function lower_prints(const ir::function& f);

/// Unrolls a short counted loop that copies between independent arrays, so that `delay_stores` can put
/// several iterations' loads in flight. It gives what `__restrict__` would, without non-coherent loads.
ir::function batch_iterations(const ir::function& f, const launch_facts& facts);

/// Drops the bounds from addresses, and makes each a constant offset from an address that its neighbours
/// share. With `truncate`, an index whose bound is below 2^31 is computed in wrapping 32-bit arithmetic,
/// outside loops. Neighbours in an mdspan share an address too, from which each steps by multiples of the
/// strides.
ir::function split_addresses(const ir::function& f, bool small, bool truncate);

/// Rewrites a simplified kernel without loops so that it has no `return_`.
ir::function remove_returns(const ir::function& f);

/// In place of `guard_range`: gives each thread `choices.items_per_thread` items. With `interleave` they
/// advance together, an instruction at a time, so each item's accesses keep their order and nothing about
/// aliasing is assumed. Assumes a `small` launch and no loop. A `return_` ends all of a thread's items, so
/// only a failed check may have one.
ir::function coarsen(const ir::function& f, const variant_choices& choices, coarsening layout,
                     bool interleave);

/// In place of `guard_range`: gives each thread a box of neighbouring items, which advance together and so
/// load once what they share. It tries several boxes, keeps the one that loads least for an item, and records
/// it in `metadata::items_per_thread`. A kernel that is too large keeps one item. Assumes a
/// `small` launch, no loop and no `return_`.
ir::function walk(const ir::function& f, const variant_choices& choices, const launch_facts& facts);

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

/// In a grid kernel, a remainder by an argument is mostly that of a periodic index. Subtracts the period up
/// to twice, and divides only if that was not enough.
ir::function shorten_wraps(const ir::function& f);

/// A cluster barrier that follows another with only reads of work-group memory between them protects that
/// memory alone. So items only arrive there, and wait just before they change it or finish. For sm_90 and
/// later.
ir::function split_cluster_barriers(const ir::function& f);

/// Makes it safe to start the kernel before its predecessor ends. Before the first access through each
/// parameter the kernel waits, if that parameter's bit of `launch_values::wait_mask` is set, and every path
/// ends with a wait. It lets its successor start as `launch_values::release_early` says.
ir::function place_waits(const ir::function& f);

/// Makes the argument block an `ir::argument_table`, in which each work-group finds its own launch by
/// bisection. Assumes lowered ids and no tensor maps. It comes late, as it hides where pointers come from.
ir::function read_argument_table(const ir::function& f);

/// Wraps each piece of a long kernel in a `block` with the `piece_marker`, which becomes a function of its
/// own. Of the values outside it, a piece uses only those that are fixed; the rest pass through private
/// memory. It comes last, as `simplify` would undo it.
ir::function cut_into_pieces(ir::function f, piece_sizes sizes = {});

/// Where inline PTX is given the address of a tensor map that came by value, the launch passes a copy of its
/// own, as the copy engine needs it. Any other map in private memory is refused.
ir::function pass_tensor_maps(const ir::function& f);

}  // namespace kerjit::jit::passes
