#include "algorithms/expressions/vector_product.hpp"

#include <kerjit/algorithms/rearranged.hpp>

#include <array>

#include "algorithms/expressions/product_plan.hpp"
#include "algorithms/expressions/row_products.hpp"
#include "algorithms/machinery/joint_formula.hpp"
#include "dsl/ir/operation.hpp"

namespace kerjit::algorithms {

bool prefers_vector_product(const queue& q, const detail::derivation& made) {
  const formula& left = made.first;
  const formula& right = made.second;
  const sizes a = shape_of(left);
  const sizes b = shape_of(right);
  const std::int64_t results = product(shape_of(made.result));
  const bool has_one_row = a.size() == 1 || (a.end()[-2] == 1 && (product(a) == a.back() || b.size() > 2));
  const bool has_one_column = b.size() == 1 || b.back() == 1;
  if ((!has_one_row && !has_one_column) || left.operands.size + right.operands.size > detail::max_operands)
    return false;
  if (has_one_column || results < 2048 || !right.is_copy || !has_tensor_cores(q, made.second_type->number))
    return true;
  // Tiles stream a large matrix faster, unless each sum's elements are neighbours.
  return array{*right.operands.first, b.size()}.strides.end()[-2] == 1;
}

bool multiply_by_vector(queue& q, const assignment& epilogue, const detail::derivation& made,
                        std::span<const formula> factors) {
  // With the depth last on both sides, one of them broadcasts to the other.
  joint_formula both{factors};
  std::array<boost::container::small_vector<detail::placement, 2>, 2> placed;
  for (std::size_t n = 1; n < factors.size() && shape_of(factors[n]).size() > 1; n += 2) {
    placed.at(n / 2).resize(factors[n].operands.size);
    detail::placement* next = placed.at(n / 2).data();
    detail::transpose_operands(factors[n].operands, -2, -1, next);
    for (operand& each : both.operands_of(n)) detail::apply_placement(*next++, each);
  }
  const formula pairs = both.whole();
  if (multiply_rows(q, epilogue, pairs, made)) return true;
  if (factors.size() > 2) return false;
  formula terms = pairs;
  terms.expression = &pairs;
  terms.serial = &detail::serial_of<product_plan>;
  terms.evaluate = [](const void* erased, const detail::snapshot* elements) {
    const auto& own = *static_cast<const formula*>(erased);
    const detail::snapshot pair = own.evaluate(own.expression, elements);
    const ir::type type = ir::product_type(pair.types[0], pair.types[1]);
    return value{detail::compute(ir::opcode::multiply, type, {pair.handles[0], pair.handles[1]}), type}
        .parts();
  };
  const along depth{-1};
  reduce(q, epilogue, terms, made.op, &depth);
  return true;
}

}  // namespace kerjit::algorithms
