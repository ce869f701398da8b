// Decides where each instruction runs when a kernel is cut into phases, and which values outlive their phase.
#pragma once

#include <cstdint>
#include <vector>

#include "dsl/ir/function.hpp"
#include "jit/cpu/group_control.hpp"

namespace kerjit::jit::cpu {

enum class place : std::uint8_t {
  phase,    ///< Runs for each item.
  group,    ///< Runs once, ahead of the phase that it interrupts.
  between,  ///< Ends a phase: a barrier, or control flow of the group's control.
};

struct phase_placement {
  phase_placement(const ir::function& f, const group_control& control);

  std::vector<place> place_of;
  std::vector<bool> is_cheap;  ///< Better computed again than kept.
  std::vector<bool> is_kept;   ///< A value or variable of each item that a later phase uses.
  ir::value last_cut = 0;      ///< No instruction from here on is `between`.
};

}  // namespace kerjit::jit::cpu
