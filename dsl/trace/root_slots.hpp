// Global memory for the collectives of the root group.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::trace {

/// Replaces each `root_slots` by an address in one more parameter, which the queue supplies. Successive ones
/// take its two halves in turn. Each collective has one barrier, so no group writes a half while another
/// still reads it.
ir::function place_root_slots(ir::function f);

}  // namespace kerjit::trace
