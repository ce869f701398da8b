// What passes assume of every row in the operation table. A row that breaks a rule does not compile.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "dsl/ir/operation.hpp"

namespace kerjit::ir {

enum class row_rule : std::uint8_t {
  none,
  /// Control flow, variables, allocations and operations with several results are the IR's grammar, which
  /// passes know by name. More of it is work in every pass, and then an entry in `grammar`.
  passes_know_the_grammar,
  /// What reads or writes through a pointer says so with `loads` or `stores`. It takes one pointer, first.
  /// The two accesses to tiles are known by name.
  memory_is_declared,
  /// It has an `access` for its immediate, and its result or its second operand is the element.
  an_access_is_described,
  /// What `loads` has the effect `read` or `write`; what `stores` or is `atomic`, `write`.
  an_access_has_its_effect,
  /// An atomic's result, or a write's that is no pointer, varies `freely`; an exchange's, `as_exchanged`.
  variation_follows_effect,
  /// What has the effect `converge` is `of_sub_group`.
  an_exchange_needs_a_sub_group,
  /// A scalar operation is spelled for each back end and type, and has only the flags of arithmetic.
  arithmetic_is_complete,
};

namespace row_rules {

inline constexpr auto grammar = std::to_array<std::string_view>(
    {"extract",  "variable", "read",     "write",          "if_",          "else_",          "loop",
     "block",    "end",      "leave",    "return_",        "local_memory", "private_memory", "inline_ptx",
     "pure_ptx", "phase",    "drop_out", "group_variable", "kept_result",  "item_status"});

constexpr bool is_grammar(const operation& row) {
  return row.effect == effect::control || row.effect == effect::assign || row.effect == effect::allocate ||
         row.has(flag::declares | flag::opens | flag::exits) || row.immediate == immediate_kind::assembly ||
         row.operands.find_first_of("vrm") != std::string_view::npos;
}

constexpr bool declares_its_memory(const operation& row) {
  const auto pointers = std::ranges::count(row.operands, 'p');
  if (row.name == "tile_load" || row.name == "tile_store") return true;
  if (row.has(flag::loads | flag::stores)) return pointers == 1 && row.operands.starts_with('p');
  return !row.has(flag::atomic) && (pointers == 0 || row.effect == effect::none);
}

constexpr bool varies_as_it_must(const operation& row) {
  if (row.effect == effect::converge) return row.varies == variation::as_exchanged && !row.operands.empty();
  if (row.varies == variation::as_exchanged) return false;
  const bool gives_number = row.result != '-' && (row.result != 'p' || row.has(flag::loads));
  return row.effect != effect::write || !gives_number || row.varies == variation::freely;
}

constexpr bool is_complete(const scalar_operation& row) {
  const bool has_integers = !row.cuda_integer.empty() && !row.cpu_integer.empty();
  const bool has_floats = !row.cuda_float.empty() && !row.cpu_float.empty();
  return (has_integers || row.types == type_set::floats) &&
         (has_floats || row.types == type_set::integers || row.types == type_set::bits);
}

}  // namespace row_rules

/// The first that it breaks.
constexpr row_rule broken_row_rule(const operation& row) {
  using row_rules::is_complete, row_rules::is_grammar, row_rules::grammar, row_rules::declares_its_memory,
      row_rules::varies_as_it_must;
  using enum row_rule;
  constexpr flag of_arithmetic = flag::commutes | flag::any_width | flag::routine;
  if (row.scalar)
    return is_complete(*row.scalar) && (row.flags | of_arithmetic) == of_arithmetic ? none
                                                                                    : arithmetic_is_complete;
  if (row.has(flag::commutes | flag::any_width)) return arithmetic_is_complete;
  if (is_grammar(row) && std::ranges::count(grammar, row.name) == 0) return passes_know_the_grammar;
  if (!declares_its_memory(row)) return memory_is_declared;
  if (row.has(flag::loads | flag::stores)) {
    if (row.immediate != immediate_kind::access || (row.result == '-' && row.operands.size() < 2))
      return an_access_is_described;
    if (row.effect != effect::write && (row.effect != effect::read || row.has(flag::stores | flag::atomic)))
      return an_access_has_its_effect;
  }
  if (!varies_as_it_must(row)) return variation_follows_effect;
  return row.effect == effect::converge && !row.has(flag::of_sub_group) ? an_exchange_needs_a_sub_group
                                                                        : none;
}

}  // namespace kerjit::ir
