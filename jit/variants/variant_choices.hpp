// Finds which variants of a kernel are worth compiling.
#pragma once

#include "jit/variants/canonical_kernel.hpp"

namespace kerjit::jit {

/// Assumes that the metadata describes the body.
variant_menu find_menu(const ir::function& f);

/// Whether a kernel that has this operation keeps one item to a thread.
bool prevents_coarsening(ir::opcode op);

/// If `address` is `parameter[i]`, for the item's own id along axis 0 in a `small` launch, the parameter's
/// index; else -1.
std::int32_t stream_of(const ir::function& f, ir::value address);

}  // namespace kerjit::jit
