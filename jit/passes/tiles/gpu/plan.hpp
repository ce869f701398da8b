// Where each tile of a kernel lives on a GPU, and which threads bring it there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jit/passes/tiles/dependence.hpp"
#include "jit/passes/tiles/effects.hpp"
#include "jit/passes/tiles/gpu/passes.hpp"
#include "jit/passes/tiles/gpu/shared_tile.hpp"
#include "jit/passes/tiles/gpu/sources.hpp"

namespace kerjit::jit::tiles::gpu {

/// What is known of a kernel before anything is chosen.
struct survey {
  survey(const ir::function& kernel, const thread_layout& threads, const allowance& limits,
         const launch_facts& facts);

  /// The value whose shared tile serves `v`, which may be its transposition.
  [[nodiscard]] ir::value root_of(ir::value v) const {
    return f[v].op == ir::opcode::tile_transpose ? f.operand(v, 0) : v;
  }
  /// Whether each thread finds its elements of this `tile_part` among its own of the whole.
  [[nodiscard]] bool is_renaming(ir::value part) const;

  const ir::function& f;
  const thread_layout& layout;
  const allowance& allowed;
  const ir::region_map regions;
  const shapes found;
  const effects memory;
  const sources arrays;
  /// What only the threads that hold the tiles can know.
  const dependence<char> late;
};

/// How the copy engine can serve an access.
struct engine_access {
  aligned_source source;
  std::uint16_t map = 0;
  int box_rows = 1;
  bool is_sure = false;  ///< Otherwise its first column is tested as it runs.
};

struct residence {
  bool in_registers = false;
  std::optional<shared_tile> shared;
  std::int64_t offset = 0;  ///< Of its first stage.
  ir::value last_read = 0;  ///< Of the shared tile: an instruction, or the end of a region, beside its own.
  int stages = 0;           ///< For a load that the producer makes.
  std::int64_t gates = 0;  ///< Then, for each stage, one that opens when it is full and one when it is empty.
  std::optional<engine_access> engine;
  bool is_paired = false;  ///< For a load that is the same in programs that are above one another.
  bool takes_left_from_registers = false;  ///< For a product.
  bool is_staged = false;  ///< For a store: each warp first puts its rows in work-group memory.

  [[nodiscard]] std::int64_t stage_bytes() const {
    return shared ? ir::round_up<std::int64_t>(shared->size_bytes(), swizzle_alignment) : 0;
  }
};

inline constexpr int staging_bytes = 16 * 128;
inline constexpr int gate_pair_bytes = 16;

struct plan {
  std::vector<residence> of;
  std::vector<ir::tensor_map> maps;

  int producers = 0;  ///< None, one thread that only instructs the copy engine, or a warpgroup.
  int threads = 0;    ///< With the producer's whole warps.
  int registers = 0;  ///< The most that a thread which holds tiles can have.
  /// If not 0, the producer's warpgroup keeps so many and gives the rest to the others.
  int producer_registers = 0;
  int groups_per_unit = 1;
  bool is_persistent = false;
  bool takes_tickets = false;
  bool in_pairs = false;

  std::int64_t staging = 0;
  int staging_buffers = 0;    ///< For each warp.
  std::int64_t exchange = 0;  ///< Where warps pass partial results, and one thread what all need.
  std::int64_t tickets = 0;   ///< Two pairs of gates, then two numbers.
  std::int64_t memory_bytes = 0;
};

std::string summary_of(const survey& kernel, const plan& chosen);

}  // namespace kerjit::jit::tiles::gpu
