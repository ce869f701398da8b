#include "dsl/ir/operation.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace kerjit::ir {
namespace {

struct type_row {
  std::string_view name;
  std::uint32_t size_bytes;
};

constexpr std::array<type_row, 18> types{{{"none", 0},
                                          {"bool", 1},
                                          {"i8", 1},
                                          {"u8", 1},
                                          {"i16", 2},
                                          {"u16", 2},
                                          {"i32", 4},
                                          {"u32", 4},
                                          {"i64", 8},
                                          {"u64", 8},
                                          {"e4m3", 1},
                                          {"e5m2", 1},
                                          {"f16", 2},
                                          {"bf16", 2},
                                          {"tf32", 4},
                                          {"f32", 4},
                                          {"f64", 8},
                                          {"ptr", 8}}};

}  // namespace

std::size_t scalar_operation::arity() const {
  if (rule == scalar_rule::unary || rule == scalar_rule::unary_ulp) return 1;
  return rule == scalar_rule::ternary ? 3 : 2;
}

bool scalar_operation::accepts(type operand) const {
  if (operand == type::boolean) return types == type_set::bits || types == type_set::any;
  if (size_of(operand) < 4 || operand == type::tf32) return false;
  if (is_integer(operand)) return types != type_set::floats;
  return is_float(operand) && types != type_set::integers && types != type_set::bits;
}

std::string_view name_of(type t) { return types.at(static_cast<std::size_t>(t)).name; }
std::optional<type> type_named(std::string_view name) {
  const auto* const row = std::ranges::find(types, name, &type_row::name);
  return row != types.end() ? std::optional{static_cast<type>(row - types.begin())} : std::nullopt;
}
std::uint32_t size_of(type t) { return types.at(static_cast<std::size_t>(t)).size_bytes; }

type unsigned_of_size(std::uint32_t bytes) {
  return std::array{type::u8, type::u16, type::u32, type::u64}.at(std::countr_zero(bytes));
}

}  // namespace kerjit::ir
