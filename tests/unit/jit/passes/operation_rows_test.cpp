// A new row in the operation table is either refused, or handled by the passes as its columns say.
#include <gtest/gtest.h>

#include <string_view>
#include <utility>
#include <vector>

#include "dsl/ir/builder.hpp"
#include "dsl/ir/row_rules.hpp"
#include "jit/analysis/describe.hpp"
#include "jit/passes/gpu/passes.hpp"
#include "jit/passes/portable/passes.hpp"
#include "jit/passes/simplify/simplify.hpp"

namespace kerjit::test::KJ_THIS_FILE {
namespace {

using ir::opcode;

TEST(operation_rows, that_passes_could_not_handle_are_refused) {
  using ir::effect, ir::flag, ir::immediate_kind;
  using enum ir::row_rule;
  using enum ir::variation;
  const auto rule_for = [](effect e, ir::variation varies, char result, std::string_view operands, flag flags,
                           immediate_kind immediate = immediate_kind::access) {
    return ir::broken_row_rule({{}, "trial", e, varies, immediate, result, operands, flags});
  };
  const flag update = flag::atomic | flag::loads | flag::stores;
  EXPECT_EQ(rule_for(effect::write, freely, 'T', "pT", update), none);
  EXPECT_EQ(rule_for(effect::read, as_operands, 'T', "p", flag::loads), none);
  EXPECT_EQ(rule_for(effect::converge, as_exchanged, 'T', "T", flag::of_sub_group), none);

  EXPECT_EQ(rule_for(effect::control, as_operands, '-', "i", flag::opens), passes_know_the_grammar);
  EXPECT_EQ(rule_for(effect::allocate, by_group, 'p', "l", flag::fixed), passes_know_the_grammar);
  EXPECT_EQ(rule_for(effect::read, as_operands, 'T', "v", flag::plain), passes_know_the_grammar);
  EXPECT_EQ(rule_for(effect::write, as_operands, '-', "pT", flag::plain), memory_is_declared);
  EXPECT_EQ(rule_for(effect::write, as_operands, '-', "pp", flag::loads | flag::stores), memory_is_declared);
  EXPECT_EQ(rule_for(effect::read, as_operands, 'T', "p", flag::loads, immediate_kind::none),
            an_access_is_described);
  EXPECT_EQ(rule_for(effect::none, as_operands, 'T', "p", flag::loads), an_access_has_its_effect);
  EXPECT_EQ(rule_for(effect::read, freely, 'T', "pT", update), an_access_has_its_effect);
  EXPECT_EQ(rule_for(effect::write, as_operands, 'T', "pT", update), variation_follows_effect);
  EXPECT_EQ(rule_for(effect::converge, as_operands, 'T', "T", flag::of_sub_group), variation_follows_effect);
  EXPECT_EQ(rule_for(effect::converge, as_exchanged, 'T', "T", flag::plain), an_exchange_needs_a_sub_group);

  ir::operation without_a_spelling = ir::describe(opcode::add);
  without_a_spelling.scalar = {
      ir::scalar_rule::binary, ir::type_set::numbers, "{0} + {1}", "{0} + {1}", "", "add", ""};
  EXPECT_EQ(ir::broken_row_rule(without_a_spelling), arithmetic_is_complete);
}

/// Two stores to neighbouring words, and between them a branch that holds the row's operation twice.
ir::function kernel_around(const ir::operation& row, bool in_branch, bool uses_results) {
  using enum ir::type;
  ir::builder b;
  b.result.add_string("");
  const std::uint64_t word = ir::encode(ir::access{.alignment = 8});
  const ir::value memory = b.argument(pointer, 0);
  const auto operand_for = [&](char letter) {
    if (letter == 'p') return memory;
    return b.argument(letter == 'b' ? boolean : letter == 'l' ? i64 : letter == 'u' ? u64 : i32, 8);
  };
  std::vector<ir::value> operands;
  for (const char letter : row.operands) {
    if (letter == '?' || letter == '*') {
      operands.pop_back();
    } else {
      operands.push_back(operand_for(letter));
    }
  }
  const ir::type result = row.result == '-' ? none : b.type_of(operand_for(row.result));
  const ir::value kept = b.variable(b.number(i32, 0));
  b.emit(opcode::store, none, {memory, operand_for('i')}, word);
  if (in_branch) b.open_if(operand_for('b'));
  for (int copy = 0; copy < 2; ++copy) {
    const ir::value made =
        b.emit(row.op, result, operands, row.immediate == ir::immediate_kind::access ? word : 0);
    if (uses_results && result != none) b.write(kept, b.apply(opcode::add, b.read(kept), b.cast(i32, made)));
  }
  if (in_branch) b.close();
  b.emit(opcode::store, none, {b.offset_bytes(memory, 4), b.read(kept)}, word);
  return std::move(b.result);
}

std::vector<opcode> effects_in(const ir::function& f) {
  std::vector<opcode> found;
  for (const ir::instruction& in : f.instructions) {
    if (ir::describe(in.op).effect != ir::effect::none && !ir::describe(in.op).has(ir::flag::costless))
      found.push_back(in.op);
  }
  return found;
}

TEST(operation_rows, with_an_effect_are_neither_shared_nor_flattened_nor_passed_by_a_store) {
  using jit::passes::delay_stores, jit::passes::flatten_branches, jit::passes::merge_accesses,
      jit::passes::simplify;
  for (const ir::operation& row : ir::operations()) {
    if (row.effect == ir::effect::none || ir::row_rules::is_grammar(row)) continue;
    SCOPED_TRACE(row.name);
    const ir::function branching = kernel_around(row, true, true);
    EXPECT_EQ(effects_in(simplify(flatten_branches(branching))), effects_in(branching));
    EXPECT_EQ(ir::contains(simplify(kernel_around(row, false, false)), row.op),
              row.effect == ir::effect::write);
    if (row.effect != ir::effect::write && !ir::accesses_memory(row.op)) continue;

    ir::function straight = simplify(kernel_around(row, false, true));
    EXPECT_EQ(effects_in(delay_stores(straight, true)), effects_in(straight));
    if (row.op == opcode::load || row.op == opcode::store) continue;
    EXPECT_EQ(effects_in(merge_accesses(straight, true)), effects_in(straight));
    jit::describe_body(straight);
    EXPECT_EQ(straight.metadata.uses.reads_unknown, ir::reads_memory(row.op));
    EXPECT_EQ(straight.metadata.uses.atomics, ir::is_atomic(row.op));
  }
}

}  // namespace
}  // namespace kerjit::test::KJ_THIS_FILE
