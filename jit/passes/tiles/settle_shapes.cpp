#include <algorithm>

#include "jit/passes/simplify/simplify.hpp"
#include "jit/passes/tiles/passes.hpp"
#include "jit/passes/tiles/writer.hpp"

namespace kerjit::jit::tiles {

using ir::opcode;
using ir::value;

namespace {

class settler : public writer {
 public:
  explicit settler(const ir::function& f) : writer{f}, f_{f}, found_{f} {}

  value replace(value v) {
    const opcode op = f_[v].op;
    if (const value product = product_added_by(v); product != ir::no_value) return summed_into(product, v);
    if (!ir::is_tile_operation(op) || op == opcode::tile_ids) return copy(v);
    const shape own = found_.of(v);
    if (op == opcode::tile_of) return exactly(v, 0, own);
    if (op == opcode::tile_transpose) {
      const value x = operand(v, 0);
      return own.is_scalar() ? x : result[x].op == op ? result.operand(x, 0) : copy(v);
    }
    std::vector<value> inputs = operands(v);
    if (op == opcode::tile_product) {
      for (const std::size_t n : {0, 1}) inputs[n] = exactly(v, n, shape_in(f_, v, 3 + (2 * n)));
    } else if (op == opcode::tile_load || op == opcode::tile_store) {
      if (op == opcode::tile_store) inputs[1] = exactly(v, 1, own);
      if (f_[v].immediate == 1) inputs.end()[-6] = exactly(v, inputs.size() - 6, {own.rows, 1});
    } else {
      inputs[0] = exactly(v, 0, shape_in(f_, v, 1));
      if ((op == opcode::reduce_rows || op == opcode::reduce_columns) && own == shape_in(f_, v, 1))
        return inputs[0];
    }
    return emit(op, f_[v].type, inputs, f_[v].immediate);
  }

 private:
  /// `sum + mma(a, b)` would need registers for both. With 8-bit floats that is how a user keeps all digits.
  [[nodiscard]] value product_added_by(value v) const {
    const bool is_fused = f_[v].op == opcode::fma;
    if ((!is_fused && f_[v].op != opcode::add) ||
        (ir::is_float(f_[v].type) && !f_.metadata.declared.contraction))
      return ir::no_value;
    const value x = is_fused ? f_.operand(v, 2) : std::max(f_.operand(v, 0), f_.operand(v, 1));
    for (const value product : {x, is_fused ? x : std::min(f_.operand(v, 0), f_.operand(v, 1))}) {
      if (f_[product].op != opcode::tile_product || uses_[product] != 1 || found_.of(product) != found_.of(v))
        continue;
      const ir::type factor = f_[f_.operand(product, 0)].type;
      const ir::instruction& start = f_[f_.operand(product, 2)];
      const auto only_computes = [&](value step) {
        return ir::only_gives_result(f_[step].op) && !ir::is_tile_operation(f_[step].op);
      };
      if (factor != ir::type::e4m3 && factor != ir::type::e5m2 && start.op == opcode::constant &&
          start.immediate == 0 && std::ranges::all_of(std::views::iota(product + 1, v), only_computes))
        return product;
    }
    return ir::no_value;
  }

  value summed_into(value product, value sum) {
    const std::span<const value> settled = result.operands(became[product]);
    std::vector<value> inputs{settled.begin(), settled.end()};
    inputs[2] = f_[sum].op == opcode::fma ? apply(opcode::multiply, operand(sum, 0), operand(sum, 1))
                                          : operand(sum, f_.operand(sum, 0) == product ? 1 : 0);
    return emit(opcode::tile_product, f_[sum].type, inputs);
  }

  value exactly(value v, std::size_t n, shape wanted) {
    const value x = operand(v, n);
    if (found_.of(f_.operand(v, n)) == wanted) return x;
    return emit(opcode::tile_of, type_of(x), {x, integer(wanted.rows).id, integer(wanted.columns).id});
  }

  const ir::function& f_;
  shapes found_;
  std::vector<std::uint32_t> uses_ = ir::count_uses(f_);
};

}  // namespace

ir::function settle_shapes(const ir::function& f) {
  settler pass{f};
  return passes::remove_dead_code(pass.rewrite([&](value v) { return pass.replace(v); }));
}

}  // namespace kerjit::jit::tiles
