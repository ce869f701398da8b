#include <algorithm>
#include <bit>
#include <optional>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/offsets.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

constexpr std::uint64_t block_alignment = 8;

/// By allocation: where it would start in the argument block, if each store to it copies from there.
std::vector<std::optional<std::int64_t>> find_copies(const ir::function& f, const origins& pointers) {
  const std::vector<offset_pointer> offsets = find_offsets(f);
  std::vector<std::optional<std::int64_t>> starts(f.size());
  std::vector<bool> is_ruled_out = pointers.escapes;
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

}  // namespace

ir::function read_arguments_in_place(const ir::function& f) {
  const origins pointers{f};
  const std::vector<std::optional<std::int64_t>> starts = find_copies(f, pointers);
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const opcode op = f[v].op;
    if (starts[v]) return out.offset_bytes(out.emit(opcode::argument_memory, ir::type::pointer), *starts[v]);
    const bool takes_pointer = op == opcode::load || op == opcode::store || op == opcode::assume_aligned;
    const value root = takes_pointer ? pointers.of[f.operand(v, 0)].root : ir::no_value;
    if (root == ir::no_value || !starts[root]) return out.copy(v);
    if (op == opcode::store) return ir::no_value;
    // The block is less aligned than the copy may have been.
    if (op == opcode::assume_aligned) return out.operand(v, 0);
    auto how = f[v].as<ir::access>();
    how.alignment = 1U << std::countr_zero(*starts[root] | block_alignment | how.alignment);
    return out.emit(op, f[v].type, {out.operand(v, 0)}, ir::encode(how));
  });
}

}  // namespace kerjit::jit::passes
