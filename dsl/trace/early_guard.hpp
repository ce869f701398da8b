// Keeps `where`'s promise when a helper traces statements between one of its arguments and the call.
#pragma once

#include "dsl/trace/tracer.hpp"

namespace kerjit::trace {

/// A node that equals `value` whenever `test` is `taken_if`. A load cannot wait for the choice behind a
/// helper's store or loop, so if `value` has one, it gets a choice of its own ahead of them. That needs a
/// test which they do not affect.
node_id guarded_early(tracer& t, node_id test, bool taken_if, node_id value);

}  // namespace kerjit::trace
