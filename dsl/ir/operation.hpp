// The operation table as data, and facts about types.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace kerjit::ir {

enum class effect : std::uint8_t {
  none,      ///< Depends on its operands and its item alone: may be shared, moved or dropped.
  allocate,  ///< Names storage: may be dropped.
  read,      ///< Reads a variable or memory: may be dropped.
  converge,  ///< Exchanges values within a sub-group: may be dropped, never moved to another region.
  assign,    ///< Writes a variable.
  write,     ///< Writes memory, or orders accesses to it.
  control,
};

enum class scalar_rule : std::uint8_t { unary, binary, ternary, compare, unary_ulp, binary_ulp };

/// `integers` and `floats` have 32 or 64 bits; `numbers` are both; `bits` and `any` add bool to `integers`
/// and to `numbers`.
enum class type_set : std::uint8_t { integers, floats, numbers, bits, any };

struct scalar_operation {
  scalar_rule rule;
  type_set types;
  std::string_view cuda_integer, cuda_float, cuda_fast, cpu_integer, cpu_float;

  [[nodiscard]] std::size_t arity() const;
  [[nodiscard]] bool accepts(type operand) const;
  [[nodiscard]] bool is_exact() const {
    return rule != scalar_rule::unary_ulp && rule != scalar_rule::binary_ulp;
  }
};

/// One row of <kerjit/dsl/operations.def>, which explains the columns.
struct operation {
  opcode op;
  std::string_view name;
  ir::effect effect = effect::none;
  char result = 'T';
  std::string_view operands;
  std::optional<scalar_operation> scalar;
  bool is_abstract = false;
};

std::span<const operation> operations();
inline const operation& describe(opcode op) { return operations()[static_cast<std::size_t>(op)]; }
constexpr bool is_atomic(opcode op) { return op >= opcode::atomic_load && op <= opcode::atomic_cas; }
constexpr bool opens_region(opcode op) {
  return op == opcode::if_ || op == opcode::loop || op == opcode::block;
}
constexpr bool is_exit(opcode op) { return op == opcode::leave || op == opcode::return_; }
/// Whether the first operand is an address that is read or written.
constexpr bool accesses_memory(opcode op) {
  return op == opcode::load || op == opcode::store || is_atomic(op);
}
/// Whether the low half of the immediate indexes `function::strings`.
constexpr bool has_text(opcode op) {
  return op == opcode::table || op == opcode::print || op == opcode::fault || op == opcode::inline_ptx ||
         op == opcode::pure_ptx;
}

std::string_view name_of(type t);
std::uint32_t size_of(type t);
constexpr bool is_integer(type t) { return t >= type::i8 && t <= type::u64; }
constexpr bool is_float(type t) { return t >= type::f16 && t <= type::f64; }
constexpr bool is_signed(type t) {
  return t == type::i8 || t == type::i16 || t == type::i32 || t == type::i64;
}

/// The unsigned integer type of 1, 2, 4 or 8 bytes.
type unsigned_of_size(std::uint32_t bytes);

}  // namespace kerjit::ir
