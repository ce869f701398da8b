#include "jit/passes/simplify/simplify.hpp"
#include "jit/passes/tiles/access.hpp"
#include "jit/passes/tiles/cpu/passes.hpp"

namespace kerjit::jit::tiles::cpu {

using ir::opcode;
using ir::value;

namespace {

class orienter : public writer {
 public:
  orienter(const ir::function& f, bool in_pairs) : writer{f}, f_{f}, in_pairs_{in_pairs} {}

  value replace(value v) {
    const opcode op = f_[v].op;
    if (op == opcode::tile_transpose) return transposed(operand(v, 0));
    std::vector<value> inputs = operands(v);
    if (op == opcode::tile_product) {
      if (in_pairs_ && type_of(inputs[0]) == ir::type::bf16 && shape_in(f_, v, 3).columns > 1) {
        inputs[1] = own_copy(inputs[1], inputs[5], inputs[6]);
      } else {
        for (const std::size_t n : {0, 1}) inputs[n] = widened(inputs[n], f_[v].type);
      }
      return emit(op, f_[v].type, inputs);
    }
    if (op != opcode::tile_load && op != opcode::tile_store) return copy(v);
    const tile_access access{f_, v};
    if (!access.is_column_major(f_) || access.shape.rows == 1 || access.shape.columns == 1) return copy(v);
    inputs = flip_access(op, inputs);
    if (op == opcode::tile_load) return transposed(emit(op, f_[v].type, inputs));
    inputs[1] = transposed(inputs[1]);
    return emit(op, ir::type::none, inputs);
  }

 private:
  value transposed(value x) {
    return result[x].op == opcode::tile_transpose ? result.operand(x, 0)
                                                  : emit(opcode::tile_transpose, type_of(x), {x});
  }

  value own_copy(value x, value rows, value columns) {
    if (result[x].op == opcode::tile_transpose)
      return emit(opcode::tile_transpose, type_of(x), {result.operand(x, 0)});
    return emit(opcode::tile_part, type_of(x),
                {x, rows, columns, rows, columns, integer(0).id, integer(0).id, integer(1).id});
  }

  /// Before any transposition, so that it shares the loop of a load.
  value widened(value x, ir::type t) {
    if (type_of(x) == t) return x;
    return result[x].op == opcode::tile_transpose ? transposed(cast(t, result.operand(x, 0))) : cast(t, x);
  }

  const ir::function& f_;
  bool in_pairs_;
};

}  // namespace

ir::function orient_tiles(const ir::function& f, bool in_pairs) {
  orienter pass{f, in_pairs};
  return passes::remove_dead_code(pass.rewrite([&](value v) { return pass.replace(v); }));
}

}  // namespace kerjit::jit::tiles::cpu
