#include "jit/analysis/dependence.hpp"

namespace kerjit::jit {

using ir::opcode;

std::vector<dependence> find_dependences(const ir::function& f) {
  std::vector<dependence> of(f.size());
  for (const ir::value v : f.values()) {
    const opcode op = f[v].op;
    dependence& result = of[v];
    for (const ir::value operand : f.operands(v)) result |= of[operand];
    if (op == opcode::group_id || op == opcode::global_id) result.group = true;
    if (op == opcode::sub_group_id || op == opcode::local_id || op == opcode::global_id)
      result.sub_group = true;
    if (op == opcode::lane || op == opcode::local_id || op == opcode::global_id) result.lane = true;
    if (op == opcode::local_memory || op == opcode::dynamic_memory) result.group = true;
    if (op == opcode::load) result.data = result.varies();
    const bool is_private = op == opcode::variable || op == opcode::private_memory;
    if (is_private || ir::is_atomic(op) || op == opcode::inline_ptx || op == opcode::shuffle)
      result = {true, true, true, true};
    if (op == opcode::ballot) result = {true, true, false, true};
  }
  return of;
}

}  // namespace kerjit::jit
