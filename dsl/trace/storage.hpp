// Decides what each traced object turned out to be, now that every use of it is known.
#pragma once

#include <vector>

#include "dsl/trace/tracer.hpp"

namespace kerjit::trace {

/// Afterwards no live node is a place or an `address_of`, and `read` and `write` name only `variable` nodes:
///  - a place is loaded and stored;
///  - an object whose address was taken gets a `variable` of pointer type, whose immediate is its size in
///    private memory, and is loaded and stored too;
///  - an object that was written in another block gets a `variable`;
///  - reading any other object is reading its first value.
/// A `variable`'s operand, if it has one, is its first value. Returns which nodes were copied from a named
/// object.
std::vector<bool> resolve_storage(tracer& t);

}  // namespace kerjit::trace
