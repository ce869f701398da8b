// Runs a tile kernel as it is lowered for a GPU, on host memory, so that machines without one test that code.
//
// It is as unkind as the hardware may be. Warps run in a random order and as far as they can. An asynchronous
// copy spoils its destination when it starts, and reads its source only when someone waits for it.
#pragma once

#include <cstdint>
#include <span>

#include "dsl/ir/function.hpp"

namespace kerjit::test::emulator {

/// Throws std::runtime_error for a deadlock, or for an access that is misaligned, outside its memory or ahead
/// of the dependency wait. `cluster_size` groups along axis 0 run together.
void run(const ir::function& lowered, std::span<const std::byte> arguments, int cluster_size);

}  // namespace kerjit::test::emulator
