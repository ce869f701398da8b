// Makes a grid-stride loop go through memory a work-group's worth at a time.
//
// By itself each packet would run all its trips before the next packet starts, and so take one cache line
// from each of many distant places.
#pragma once

#include "dsl/ir/function.hpp"

namespace kerjit::jit::cpu {

/// Takes lowered IR. Where the items of a group count up from their ids, by a step and to an end that they
/// share, the group counts the trips in their place, and a barrier ends each trip. `small` is the launch's
/// fact. If that loop is all that the kernel does, the whole run of groups makes each trip before the next.
ir::function interleave_trips(const ir::function& f, bool small);

}  // namespace kerjit::jit::cpu
