#include "jit/passes/portable/passes.hpp"
#include "jit/passes/tiles/passes.hpp"

namespace kerjit::jit::tiles {

using ir::opcode;
using ir::value;

ir::function enclose_program(const ir::function& f) {
  const shapes found{f};
  ir::rewriter out{f};
  const value program = out.emit(opcode::block);
  for (const value v : f.values()) {
    out.location = f[v].location;
    if (f[v].op == opcode::fault) passes::report_fault(out, f[v].immediate, out.operands(v));
    if (f[v].op == opcode::return_ || (f[v].op == opcode::fault && found.statement_of(v).shape.is_scalar())) {
      out.leave(program);
    } else if (f[v].op != opcode::fault) {
      out.copy(v);
    }
  }
  out.close();
  return std::move(out.result);
}

}  // namespace kerjit::jit::tiles
