// Builds instructions without effects in their simplest form, and each only once.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "jit/passes/simplify/expression_table.hpp"

namespace kerjit::jit::passes {

class folder {
 public:
  using scope = std::uint32_t;

  explicit folder(ir::builder& out) : out_{out} {}

  ir::value make(expression e);
  ir::value number(ir::type t, std::int64_t n);

  /// Values are shared only while the scope that made them is open.
  void open_scope();
  void close_scope();
  [[nodiscard]] scope current_scope() const { return scopes_.back(); }
  [[nodiscard]] bool is_open(scope s) const { return is_open_[s]; }

 private:
  struct shared_value {
    ir::value value = ir::no_value;
    scope made_in = 0;
  };

  // Each gives the simpler value, or nothing.
  std::optional<ir::value> fold_constants(const expression& e);
  std::optional<ir::value> fold_cast(const expression& e);
  std::optional<ir::value> fold_bit_cast(const expression& e);
  std::optional<ir::value> fold_select(const expression& e);
  std::optional<ir::value> fold_integers(const expression& e);
  std::optional<ir::value> fold_with_constant(const expression& e, std::int64_t constant);
  std::optional<ir::value> fold_negation(ir::value test);
  std::optional<ir::value> fold(const expression& e);

  [[nodiscard]] const ir::instruction& at(ir::value v) const { return out_.result[v]; }
  [[nodiscard]] ir::value operand(ir::value v, std::size_t n) const { return out_.result.operand(v, n); }
  [[nodiscard]] std::optional<std::int64_t> integer(ir::value v) const { return out_.result.integer(v); }
  ir::value unary(ir::opcode op, ir::type t, ir::value a) {
    return make({op, t, {a, ir::no_value, ir::no_value}});
  }
  ir::value binary(ir::opcode op, ir::type t, ir::value a, ir::value b) {
    return make({op, t, {a, b, ir::no_value}});
  }
  ir::value negation(ir::value test) {
    return binary(ir::opcode::bit_xor, ir::type::boolean, test, number(ir::type::boolean, 1));
  }

  ir::builder& out_;
  expression_table seen_;
  std::vector<shared_value> shared_;  ///< By number in `seen_`.
  std::vector<scope> scopes_{0};
  std::vector<bool> is_open_{true};
};

}  // namespace kerjit::jit::passes
