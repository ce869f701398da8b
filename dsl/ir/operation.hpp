// The operation table as data, and facts about types.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace kerjit::ir {

enum class effect : std::uint8_t {
  none,      ///< Depends on its operands and its item alone: may be shared, moved or dropped.
  allocate,  ///< Names storage: may be dropped.
  read,      ///< Reads what may change: a variable, or memory if it `loads`. May be dropped.
  converge,  ///< Exchanges values within a sub-group: may be dropped, never moved to another region.
  assign,    ///< Writes a variable.
  write,     ///< Writes memory, or orders accesses to it.
  control,
};

/// Between which items a result can differ, besides those between which its operands do.
enum class variation : std::uint8_t {
  as_operands,
  by_group,
  by_sub_group,  ///< Within a group, but not within a sub-group.
  by_lane,       ///< Within a sub-group; all sub-groups are alike.
  in_group,      ///< Within a group; all groups are alike.
  by_item,
  as_exchanged,  ///< The sub-group pools its first operand, which therefore does not tell its lanes apart.
  freely,        ///< By item, and not as a function of its ids.
};

/// What an instruction's immediate holds.
enum class immediate_kind : std::uint8_t {
  none,       ///< 0.
  precision,  ///< 0 or `fast_math_allowed`.
  bits,       ///< Of the result, zero-extended.
  argument,   ///< A byte offset in the argument block, aligned for the result.
  result,     ///< Which of the operand's results.
  bytes,
  alignment,   ///< In bytes.
  axis,        ///< 0 for the dimension that varies fastest.
  scope,       ///< A `memory_scope`.
  tag,         ///< 0 or 1.
  text,        ///< An index into `function::strings`.
  allocation,  ///< An `ir::allocation`.
  access,      ///< An `ir::access`.
  assembly,    ///< An `ir::assembly`.
  extension,   ///< An `ir::extension`.
  event,       ///< A `jit::checks::event`.
  reduction,   ///< An `ir::reduction`.
  intrinsic,   ///< An `ir::intrinsic`.
};

enum class flag : std::uint16_t {
  plain = 0,
  commutes = 1U << 0,
  any_width = 1U << 1,  ///< On integers, its result is the same in any type in which everything fits.
  routine = 1U << 2,    ///< Takes many instructions, or one slow one.
  costless = 1U << 3,   ///< Takes none.
  loads = 1U << 4,      ///< Reads an element at the address that is its first operand.
  stores = 1U << 5,     ///< Writes one there.
  atomic = 1U << 6,
  derives = 1U << 7,        ///< A pointer result points into the same memory as its pointer operands.
  fixed = 1U << 8,          ///< A constant, an argument, or where some memory starts.
  declares = 1U << 9,       ///< A variable.
  opens = 1U << 10,         ///< A region, up to its `end`.
  exits = 1U << 11,         ///< The item does not go on to the next instruction.
  of_sub_group = 1U << 12,  ///< Has a meaning only in a sub-group, and so tells how wide one is.
  of_group = 1U << 13,      ///< Has a meaning only in a work-group.
  of_cluster = 1U << 14,    ///< Likewise in a cluster.
  of_tiles = 1U << 15,      ///< Takes or makes a whole tile: see jit/passes/tiles/shapes.hpp.
};

constexpr flag operator|(flag a, flag b) {
  return static_cast<flag>(static_cast<std::uint16_t>(a) | static_cast<std::uint16_t>(b));
}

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
  variation varies = variation::as_operands;
  immediate_kind immediate = immediate_kind::none;
  char result = 'T';
  std::string_view operands;
  flag flags = flag::plain;
  std::optional<scalar_operation> scalar{};
  bool is_abstract = false;
  bool is_planned = false;

  /// Whether it has any of them.
  [[nodiscard]] constexpr bool has(flag wanted) const {
    return (static_cast<std::uint16_t>(flags) & static_cast<std::uint16_t>(wanted)) != 0;
  }
};

/// In the order of `opcode`.
inline constexpr std::array operation_table = [] {
  using enum flag;
  return std::array{
#define KJ_ROW(name, effects, varies, immediate, ...) \
  operation{opcode::name, #name, effect::effects, variation::varies, immediate_kind::immediate, __VA_ARGS__},
#define KJ_SCALAR(name, rule, types, flags, fold, ...)       \
  KJ_ROW(name, none, as_operands, precision, 'T', "", flags, \
         scalar_operation{scalar_rule::rule, type_set::types, __VA_ARGS__})
#define KJ_SPECIAL(...) KJ_ROW(__VA_ARGS__)
#define KJ_ABSTRACT(...) KJ_ROW(__VA_ARGS__, std::nullopt, true)
#define KJ_PLANNED(...) KJ_ROW(__VA_ARGS__, std::nullopt, false, true)
#include <kerjit/dsl/operations.def>
#undef KJ_ROW
  };
}();

constexpr std::span<const operation> operations() { return operation_table; }
constexpr const operation& describe(opcode op) { return operation_table[static_cast<std::size_t>(op)]; }

/// Whether it may be dropped if nothing uses its result.
constexpr bool only_gives_result(opcode op) {
  const effect e = describe(op).effect;
  return e == effect::none || e == effect::allocate || e == effect::read || e == effect::converge;
}
constexpr bool is_variable(opcode op) { return describe(op).has(flag::declares); }
constexpr bool opens_region(opcode op) { return describe(op).has(flag::opens); }
constexpr bool is_exit(opcode op) { return describe(op).has(flag::exits); }
constexpr bool is_atomic(opcode op) { return describe(op).has(flag::atomic); }
/// These three are about the address that is its first operand.
constexpr bool reads_memory(opcode op) { return describe(op).has(flag::loads); }
constexpr bool writes_memory(opcode op) { return describe(op).has(flag::stores); }
constexpr bool accesses_memory(opcode op) { return describe(op).has(flag::loads | flag::stores); }
constexpr bool is_tile_operation(opcode op) { return describe(op).has(flag::of_tiles); }
/// Whether it reads memory and does nothing else, so that its place among the writes is all that matters.
constexpr bool is_plain_load(opcode op) { return op == opcode::load || op == opcode::tile_load; }
/// The scalar operation that it applies.
constexpr opcode opcode_of(reduction how) {
  using enum opcode;
  return std::array{add, multiply, min, max, minimum, maximum, bit_and, bit_or, bit_xor}.at(
      static_cast<std::size_t>(how));
}
/// Whether the low half of the immediate indexes `function::strings`.
constexpr bool has_text(opcode op) {
  return describe(op).immediate == immediate_kind::text || describe(op).immediate == immediate_kind::assembly;
}

std::string_view name_of(type t);
std::optional<type> type_named(std::string_view name);
std::uint32_t size_of(type t);
constexpr bool is_integer(type t) { return t >= type::i8 && t <= type::u64; }
constexpr bool is_float(type t) { return t >= type::e4m3 && t <= type::f64; }
/// Back ends see these as unsigned integers.
constexpr bool is_storage_float(type t) { return t == type::e4m3 || t == type::e5m2 || t == type::tf32; }
constexpr bool is_signed(type t) {
  return t == type::i8 || t == type::i16 || t == type::i32 || t == type::i64;
}

/// The type in which a product of tiles sums, or `none` if it does not take these two.
constexpr type product_type(type a, type b) {
  const auto both = [&](type x, type y) { return (a == x || a == y) && (b == x || b == y); };
  if (both(type::i8, type::u8)) return type::i32;
  if (a == type::f64 && b == a) return a;
  return both(type::e4m3, type::e5m2) || (is_float(a) && b == a) ? type::f32 : type::none;
}

/// The unsigned integer type of 1, 2, 4 or 8 bytes.
type unsigned_of_size(std::uint32_t bytes);

}  // namespace kerjit::ir
