#include "dsl/ir/builder.hpp"
#include "jit/passes/portable/passes.hpp"

namespace kerjit::jit::passes {

using ir::opcode;
using ir::value;

namespace {

bool has_fast_form(const ir::instruction& in) {
  const auto& scalar = ir::describe(in.op).scalar;
  return scalar && in.type == ir::type::f32 && !scalar->cuda_fast.empty();
}

/// The fused form of the addition or subtraction `v`, or `no_value`.
value fused(ir::rewriter& out, value v, const std::vector<std::uint32_t>& uses) {
  const ir::function& f = *out.original;
  for (const std::size_t side : {0, 1}) {
    const value product = f.operand(v, side);
    if (f[product].op != opcode::multiply || uses[product] != 1) continue;
    std::array operands{out.operand(product, 0), out.operand(product, 1), out.operand(v, 1 - side)};
    if (f[v].op == opcode::subtract) {
      value& subtracted = operands.at(side == 0 ? 2 : 0);
      subtracted = out.emit(opcode::negate, f[v].type, {subtracted});
    }
    return out.emit(opcode::fma, f[v].type, operands);
  }
  return ir::no_value;
}

}  // namespace

ir::function apply_properties(const ir::function& f) {
  const ir::declared_properties& declared = f.metadata.declared;
  const std::vector<std::uint32_t> uses = ir::count_uses(f);
  ir::rewriter out{f};
  return out.rewrite([&](value v) {
    const ir::instruction& in = f[v];
    if (in.op == opcode::sub_group_size) return out.number(in.type, ir::sub_group_size(f.metadata));
    if (declared.fast_math && has_fast_form(in))
      return out.emit(in.op, in.type, out.operands(v), ir::fast_math_allowed);
    if (declared.contraction && ir::is_float(in.type) &&
        (in.op == opcode::add || in.op == opcode::subtract)) {
      if (const value fma = fused(out, v, uses); fma != ir::no_value) return fma;
    }
    return out.copy(v);
  });
}

}  // namespace kerjit::jit::passes
