// The passes that turn a tile kernel into one of work-items: what each assumes and guarantees. The rules in
// portable/passes.hpp hold for them too. shapes.hpp says what a tile is in the IR.
#pragma once

#include "dsl/ir/function.hpp"
#include "jit/passes/tiles/layout.hpp"

namespace kerjit::jit::tiles {

/// Folds a difference in which all that is unknown cancels, as the size of `between{j * 8, (j + 1) * 8}` is.
ir::function cancel_terms(const ir::function& f);

/// Replaces each `return_` by a `leave` of the whole program, since threads may go on to another, and each
/// `fault` by its report. One in the code of an element ends nothing.
ir::function enclose_program(const ir::function& f);

/// Throws errc::invalid unless all programs reach each `cluster_sum` alike. Assumes an enclosed program.
void check_clusters(const ir::function& f);

/// Puts a barrier between statements whose accesses to memory must keep their order.
ir::function order_accesses(const ir::function& f, bool disjoint);

/// Gives each operand of an operation on whole tiles exactly the shape that it takes, and drops those
/// operations that do nothing. `simplify` must not follow it, as folding can make a tile smaller.
ir::function settle_shapes(const ir::function& f);

}  // namespace kerjit::jit::tiles
