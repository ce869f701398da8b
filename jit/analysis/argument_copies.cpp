#include "jit/analysis/argument_copies.hpp"

#include "jit/analysis/offsets.hpp"

namespace kerjit::jit {

using ir::opcode;
using ir::value;

std::vector<std::optional<std::int64_t>> find_argument_copies(const ir::function& f,
                                                              const origins& pointers) {
  const std::vector<offset_pointer> offsets = find_offsets(f);
  std::vector<std::optional<std::int64_t>> starts(f.size());
  std::vector<bool> is_ruled_out(f.size());
  for (const value v : f.values()) {
    if (!ir::accesses_memory(f[v].op) || f[v].op == opcode::load) continue;
    const value root = pointers.of[f.operand(v, 0)].root;
    if (root == ir::no_value || f[root].op != opcode::private_memory) continue;
    const offset_pointer& to = offsets[f.operand(v, 0)];
    const ir::instruction& stored = f[f.operands(v).back()];
    const auto start = static_cast<std::int64_t>(stored.immediate - to.bytes);
    const bool copies = f[v].op == opcode::store && stored.op == opcode::argument && to.base == root;
    if (!copies || starts[root].value_or(start) != start) is_ruled_out[root] = true;
    starts[root] = start;
  }
  for (const value v : f.values()) {
    if (!starts[v]) continue;
    const std::int64_t room_bytes = f.metadata.argument_bytes - *starts[v];
    if (is_ruled_out[v] || *starts[v] < 0 || f.integer(f.operand(v, 0)).value_or(INT64_MAX) > room_bytes)
      starts[v].reset();
  }
  return starts;
}

}  // namespace kerjit::jit
