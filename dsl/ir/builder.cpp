#include "dsl/ir/builder.hpp"

#include "dsl/ir/evaluate.hpp"

namespace kerjit::ir {

value builder::number(type t, std::int64_t n) {
  return emit(opcode::constant, t, {}, convert(static_cast<std::uint64_t>(n), type::i64, t));
}

value builder::apply(opcode op, value a, value b) {
  const auto& scalar = describe(op).scalar;
  return emit(op, scalar && scalar->rule == scalar_rule::compare ? type::boolean : type_of(a), {a, b});
}

value builder::offset_bytes(value pointer, std::int64_t bytes) {
  return bytes == 0 ? pointer : emit(opcode::address, type::pointer, {pointer, number(type::i64, bytes)}, 1);
}

value builder::variable(value initial) {
  const value declared = emit(opcode::variable, type_of(initial));
  write(declared, initial);
  return declared;
}

rewriter::rewriter(const function& from) : original{&from}, became(from.size(), no_value) {
  result.metadata = from.metadata;
  result.strings = from.strings;
  result.locations = from.locations;
  result.instructions.reserve(from.instructions.size());
  result.operand_pool.reserve(from.operand_pool.size());
}

std::vector<value> rewriter::operands(value v) const {
  std::vector<value> mapped;
  for (const value old : original->operands(v)) mapped.push_back(became[old]);
  return mapped;
}

value rewriter::copy(value v) {
  instruction in = (*original)[v];
  in.first_operand = static_cast<std::uint32_t>(result.operand_pool.size());
  for (const value old : original->operands(v)) result.operand_pool.push_back(became[old]);
  result.instructions.push_back(in);
  return became[v] = result.size() - 1;
}

}  // namespace kerjit::ir
