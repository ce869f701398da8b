#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function drop_bounds(const ir::function& f) {
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const ir::instruction& in = f[v];
    return in.op == opcode::address
               ? out.emit(in.op, in.type, {out.operand(v, 0), out.operand(v, 1)}, in.immediate)
               : out.copy(v);
  });
}

}  // namespace kerjit::jit::passes
