#include <algorithm>
#include <bit>
#include <optional>

#include "dsl/ir/builder.hpp"
#include "jit/analysis/argument_copies.hpp"
#include "jit/analysis/origins.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

constexpr std::uint64_t block_alignment = 8;

}  // namespace

ir::function read_arguments_in_place(const ir::function& f) {
  const origins pointers{f};
  std::vector<std::optional<std::int64_t>> starts = find_argument_copies(f, pointers);
  for (const value v : f.values()) {
    if (pointers.escapes[v]) starts[v].reset();
  }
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
