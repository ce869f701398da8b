#include "jit/passes/simplify/simplify.hpp"
#include "jit/passes/tiles/access.hpp"
#include "jit/passes/tiles/gpu/passes.hpp"

namespace kerjit::jit::tiles::gpu {
namespace {

using ir::opcode;
using ir::value;

class fitter : public writer {
 public:
  fitter(const ir::function& f, const thread_layout& layout, const allowance& allowed)
      : writer{f}, f_{f}, layout_{layout}, allowed_{allowed}, regions_{f} {}

  value replace(value v) {
    const opcode op = f_[v].op;
    if (op == opcode::tile_product) return padded_product(v);
    if (op == opcode::tile_transpose && is_better_turned(f_.operand(v, 0))) {
      // Where the load stands, as a store may follow it.
      return turned_[f_.operand(v, 0)];
    }
    if (op == opcode::tile_load && is_better_turned(v))
      turned_[v] = emit(op, f_[v].type, flip_access(op, operands(v)));
    if (op != opcode::tile_store || f_[f_.operand(v, 1)].op != opcode::tile_transpose) return copy(v);
    const tile_access access{f_, v};
    if (access.gathers || !(layout_.has_products || is_line(access.shape))) return copy(v);
    std::vector<value> inputs = flip_access(op, operands(v));
    inputs[1] = operand(f_.operand(v, 1), 0);
    return emit(op, ir::type::none, inputs);
  }

 private:
  static bool is_line(shape s) { return s.rows == 1 || s.columns == 1; }

  /// In a loop of products, it is better still to have it copied ahead.
  [[nodiscard]] bool is_better_turned(value v) const {
    if (f_[v].op != opcode::tile_load) return false;
    const tile_access access{f_, v};
    return is_line(access.shape) && !access.gathers &&
           (!layout_.has_products || regions_.loop_around[v] == ir::no_value);
  }

  value resized(value x, shape from, shape to) {
    if (from == to) return x;
    const auto n = [&](int number) { return integer(number).id; };
    return emit(opcode::tile_part, type_of(x),
                {x, n(from.rows), n(from.columns), n(to.rows), n(to.columns), n(0), n(0), n(1)});
  }

  value padded_product(value v) {
    const shape a = shape_in(f_, v, 3);
    const shape b = shape_in(f_, v, 5);
    const ir::type element = type_of(operand(v, 0));
    const int step = allowed_.hardware.multiplies(element) ? 32 / static_cast<int>(ir::size_of(element)) : 8;
    const shape own{a.rows, b.columns};
    const shape whole{std::max(own.rows, 8), std::max(own.columns, 8)};
    const int depth = ir::round_up(a.columns, step);
    const value sum =
        emit(opcode::tile_product, f_[v].type,
             {resized(operand(v, 0), a, {whole.rows, depth}),
              resized(operand(v, 1), b, {depth, whole.columns}), operand(v, 2), integer(whole.rows).id,
              integer(depth).id, integer(depth).id, integer(whole.columns).id});
    return resized(sum, whole, own);
  }

  const ir::function& f_;
  const thread_layout& layout_;
  const allowance& allowed_;
  ir::region_map regions_;
  std::vector<value> turned_ = std::vector<value>(f_.size());
};

}  // namespace

ir::function fit_tiles(const ir::function& f, const thread_layout& layout, const allowance& allowed) {
  fitter pass{f, layout, allowed};
  return passes::remove_dead_code(pass.rewrite([&](value v) { return pass.replace(v); }));
}

}  // namespace kerjit::jit::tiles::gpu
