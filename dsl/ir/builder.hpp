// Writes IR, from nothing or by rewriting another function.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "dsl/ir/function.hpp"

namespace kerjit::ir {

/// Appends instructions as given: sharing and folding are left to the `simplify` pass.
/// Let only one argument of a call emit anything, as C++ compilers evaluate arguments in different orders.
class builder {
 public:
  function result;
  std::uint32_t location = 0;  ///< Given to each new instruction.

  value emit(opcode op, type t, std::span<const value> operands, std::uint64_t immediate = 0) {
    return result.append(op, t, operands, immediate, location);
  }
  value emit(opcode op, type t = type::none, std::initializer_list<value> operands = {},
             std::uint64_t immediate = 0) {
    return emit(op, t, std::span{operands.begin(), operands.size()}, immediate);
  }

  [[nodiscard]] type type_of(value v) const { return result[v].type; }

  /// `n` converted to `t`.
  value number(type t, std::int64_t n);
  /// A KJ_SCALAR operation, whose result type follows from its rule.
  value apply(opcode op, value a, value b);
  value apply_number(opcode op, value a, std::int64_t b) { return apply(op, a, number(type_of(a), b)); }
  /// The same on the operands cast to `t`.
  value apply_as(type t, opcode op, value a, value b) {
    const value right = cast(t, b);
    return apply(op, cast(t, a), right);
  }
  value cast(type t, value v) { return type_of(v) == t ? v : emit(opcode::cast, t, {v}); }
  value bit_cast(type t, value v) { return type_of(v) == t ? v : emit(opcode::bit_cast, t, {v}); }
  value logical_not(value v) { return apply_number(opcode::bit_xor, v, 1); }
  value offset_bytes(value pointer, std::int64_t bytes);
  value argument(type t, std::size_t offset) { return emit(opcode::argument, t, {}, offset); }

  value variable(value initial);
  value read(value variable) { return emit(opcode::read, type_of(variable), {variable}); }
  void write(value variable, value v) { emit(opcode::write, type::none, {variable, v}); }

  void open_if(value condition) { emit(opcode::if_, type::none, {condition}); }
  void close() { emit(opcode::end); }
  void leave(value region) { emit(opcode::leave, type::none, {region}); }
  void leave_if(value condition, value region) {
    open_if(condition);
    leave(region);
    close();
  }
};

/// A builder that starts with the original's metadata and tables, and remembers what each original value
/// became.
class rewriter : public builder {
 public:
  explicit rewriter(const function& from);

  /// What operand `n` of the original's `v` became.
  [[nodiscard]] value operand(value v, std::size_t n) const { return became[original->operand(v, n)]; }
  [[nodiscard]] std::vector<value> operands(value v) const;

  /// Emits the original's `v` over what its operands became.
  value copy(value v);

  /// Calls `replace(v)` for each original value, in order. It returns what `v` becomes, usually `copy(v)`.
  template <class Replace>
  function rewrite(Replace replace) {
    for (const value v : original->values()) {
      location = (*original)[v].location;
      became[v] = replace(v);
    }
    return std::move(result);
  }

  const function* original;
  std::vector<value> became;
};

}  // namespace kerjit::ir
