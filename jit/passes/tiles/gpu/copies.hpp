// Bringing a tile from memory to work-group memory.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "jit/passes/tiles/gpu/operations.hpp"

namespace kerjit::jit::tiles::gpu {

/// The threads that share a copy.
struct team {
  val member;
  int size;
  int spare_registers;  ///< In each, for loads in flight.
};

/// `done(is_async)` follows each way that the copy can take: whether its writes are `copy` intrinsics.
/// `rows` names each row if the access gathers.
void copy_by_threads(thread_writer& out, const tile_access& access, const std::optional<shared_value>& rows,
                     const placed_tile& to, team copiers, const std::function<void(bool is_async)>& done);

/// One thread's part: `gate` counts the bytes that arrive. With `half`, 0 or 1, only that half of the rows is
/// fetched, for both groups of a pair.
void copy_by_engine(thread_writer& out, const tile_access& access, const engine_access& engine,
                    const placed_tile& to, val gate, std::optional<val> half);

/// The tile's position as the engine takes it, from the columns on.
std::vector<val> engine_coordinates(thread_writer& out, const engine_access& engine);
/// Whether the engine can start at that column. Another would cost the device its context.
val suits_engine(thread_writer& out, const engine_access& engine, ir::type element);

}  // namespace kerjit::jit::tiles::gpu
