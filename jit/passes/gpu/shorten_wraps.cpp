#include "dsl/ir/builder.hpp"
#include "jit/passes/gpu/passes.hpp"

namespace kerjit::jit::passes {
namespace {

using ir::opcode;
using ir::value;

bool is_wrap(const ir::function& f, value v) {
  if (f[v].op != opcode::modulo || !is_integer(f[v].type) || size_of(f[v].type) < 4) return false;
  value period = f.operand(v, 1);
  while (f[period].op == opcode::cast) period = f.operand(period, 0);
  return f[period].op == opcode::argument;
}

}  // namespace

ir::function shorten_wraps(const ir::function& f) {
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    if (!is_wrap(f, v)) return out.copy(v);
    const ir::type bits = ir::unsigned_of_size(size_of(f[v].type));
    const value period = out.cast(bits, out.operand(v, 1));
    value rest = out.cast(bits, out.operand(v, 0));
    // `(x + 1 + n) % n` reaches two periods. A difference that wraps around is the larger.
    for (int n = 0; n < 2; ++n)
      rest = out.apply(opcode::min, rest, out.apply(opcode::subtract, rest, period));
    value is_wrong = out.apply(opcode::less_equal, period, rest);
    if (is_signed(f[v].type)) {
      const value signs = out.apply(opcode::bit_or, out.operand(v, 0), out.operand(v, 1));
      is_wrong = out.apply(opcode::bit_or, is_wrong, out.apply_number(opcode::less, signs, 0));
    }
    const value result = out.variable(out.cast(f[v].type, rest));
    out.open_if(is_wrong);
    out.write(result, out.copy(v));
    out.close();
    return out.read(result);
  });
}

}  // namespace kerjit::jit::passes
