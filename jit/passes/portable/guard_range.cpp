#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/portable/range_test.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

ir::function guard_range(const ir::function& f, bool small) {
  ir::rewriter out{f};
  out.open_if(is_in_range(out, 0, small));
  for (const value v : f.values()) out.copy(v);
  out.emit(opcode::end);
  return std::move(out.result);
}

}  // namespace kerjit::jit::passes
