#include "dsl/ir/builder.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function remove_returns(const ir::function& f) {
  struct arm {
    bool returns = false;
    int guards = 0;  ///< Open tests of `running`, around what follows a region that may have returned.
  };
  ir::rewriter out{f};
  const value running = out.variable(out.number(ir::type::boolean, 1));
  std::vector<arm> open(1);
  const auto end_arm = [&] {
    for (; open.back().guards > 0; --open.back().guards) out.close();
  };
  for (const value v : f.values()) {
    const opcode op = f[v].op;
    if (op == opcode::return_) {
      out.write(running, out.number(ir::type::boolean, 0));
      open.back().returns = true;
      continue;
    }
    if (op == opcode::else_ || op == opcode::end) end_arm();
    out.copy(v);
    if (ir::opens_region(op)) open.emplace_back();
    if (op != opcode::end) continue;
    const bool returned = open.back().returns;
    open.pop_back();
    if (returned) {
      out.open_if(out.read(running));
      open.back() = {true, open.back().guards + 1};
    }
  }
  end_arm();
  return std::move(out.result);
}

}  // namespace kerjit::jit::passes
