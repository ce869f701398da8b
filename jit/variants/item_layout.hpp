// Where the items of a coarsened thread lie.
#pragma once

#include <cstdint>

#include "jit/variants/variant.hpp"

namespace kerjit::jit {

/// Between one item of a thread and its next. A constant, so that one address serves them all. This many
/// neighbouring threads share a stretch of items, and a launch has a multiple of it.
constexpr std::int64_t item_distance(coarsening layout) { return layout == coarsening::spread ? 32 : 1; }

/// A row of threads that walk, one item wide each, starts at an id that is a multiple of this, even if the
/// offset is none. Where an array's rows are aligned, each warp's stores then are.
inline constexpr std::int64_t row_start_items = 32;

}  // namespace kerjit::jit
