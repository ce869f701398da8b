// The two views of a program: that of the threads which hold its tiles, and the producer's.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "jit/passes/tiles/gpu/ring.hpp"

namespace kerjit::jit::tiles::gpu {

/// What a role keeps from one program to the next.
struct role {
  std::map<ir::value, ring> rings;        ///< By load.
  std::optional<std::array<val, 3>> ids;  ///< By axis, if a group runs several programs.
  /// For groups in pairs: this one's number, whether the other has a program, and whether that shares loads.
  val in_pair;
  val has_partner;
  val shares_loads;

  /// For an instruction that is the same in every thread.
  void copy_scalar(thread_writer& out, ir::value v) const {
    const ir::instruction& in = (*out.original)[v];
    if (in.op == ir::opcode::global_id && ids) {
      out.became[v] = ids->at(in.immediate).id;
    } else if (in.op == ir::opcode::loop && in.operand_count == 0 && out.layout.has_products) {
      out.became[v] = out.open_rolled_loop();
    } else {
      out.copy(v);
    }
  }
};

inline placed_tile stage_of(const residence& home, val number) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a shared tile has stages.
  return {home.shared.value(), (number * home.stage_bytes()) + home.offset};
}

void write_consumer(thread_writer& out, role& own);

/// The same control flow, with only the loads that run ahead and the scalars that they need.
void write_producer(thread_writer& out, role& own);

}  // namespace kerjit::jit::tiles::gpu
