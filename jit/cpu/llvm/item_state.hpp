// Keeps items' variables between phases, in the group's memory, after its private memory.
#pragma once

#include <cstdint>
#include <map>

#include "jit/cpu/llvm/instructions.hpp"

namespace kerjit::jit::cpu {

class item_state {
 public:
  item_state(const kernel_plan& plan, const instruction_emitter& values, const surroundings& here)
      : plan_{plan}, values_{values}, here_{here}, end_bytes_{plan.private_bytes} {}

  /// For the current packet: fetches the variables that the instructions in a range use, and puts back those
  /// that they write.
  void restore(ir::value begin, ir::value end) { move(begin, end, false); }
  void save(ir::value begin, ir::value end) { move(begin, end, true); }

  [[nodiscard]] std::uint64_t end_bytes() const { return end_bytes_; }

 private:
  void move(ir::value begin, ir::value end, bool saving);
  void move_variable(ir::value variable, bool saving);

  const kernel_plan& plan_;
  const instruction_emitter& values_;
  const surroundings& here_;
  std::map<ir::value, std::uint64_t> places_;
  std::uint64_t end_bytes_;
};

}  // namespace kerjit::jit::cpu
