// The IR: one flat list of instructions, in which markers delimit nested regions.
//
// An instruction's position is the name of its result. An operand precedes its user and lies in a region
// that is still open there. Results never change; what does change lives in a `variable` or in memory.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/extension.hpp"
#include "dsl/ir/intrinsic.hpp"
#include "dsl/ir/metadata.hpp"
#include "dsl/ir/operation.hpp"

namespace kerjit::ir {

using value = std::uint32_t;
inline constexpr value no_value = ~value{0};

/// The immediate of a load, a store, an atomic or a fence.
struct access {
  std::uint16_t alignment = 1;  ///< Of the address, in bytes. Below the type's size in a packed struct.
  std::uint8_t count = 1;       ///< Neighbouring elements moved at once. Above 1 only on CUDA.
  cache_hint hint = cache_hint::none;
  memory_order order = memory_order::relaxed;
  memory_scope scope = memory_scope::device;
  std::uint16_t reserved = 0;
};

/// The immediate of `inline_ptx` and `pure_ptx`. The first `outputs` operands are the outputs' values on
/// entry; `extract` gives their values afterwards. The text names operands %0, %1 and so on.
struct assembly {
  std::uint32_t text = 0;
  std::uint16_t outputs = 0;
  ptx_memory touches = ptx_memory::inferred;
  std::uint8_t reserved = 0;
};

/// The immediate of `local_memory` and `private_memory`. Lowering leaves only the alignment.
struct allocation {
  std::uint32_t alignment;
  std::uint32_t identity;  ///< `local_memory` instructions that share one name the same storage.
};

/// The immediate of a `dynamic_memory` that the user asked for as scratch; 0 for a local_span's.
inline constexpr std::uint64_t scratch_tag = 1;

template <class Immediate>
constexpr std::uint64_t encode(const Immediate& immediate) {
  return std::bit_cast<std::uint64_t>(immediate);
}

struct instruction {
  opcode op{};
  ir::type type = type::none;
  std::uint16_t operand_count = 0;
  std::uint32_t first_operand = 0;
  std::uint64_t immediate = 0;
  std::uint32_t location = 0;  ///< Index into `function::locations`.

  template <class Immediate>
  [[nodiscard]] Immediate as() const {
    return std::bit_cast<Immediate>(immediate);
  }
};

struct location {
  std::string file;  ///< Empty when unknown.
  std::uint32_t line = 0;
};

struct function {
  ir::metadata metadata;
  std::vector<instruction> instructions;
  std::vector<value> operand_pool;
  std::vector<std::string> strings;  ///< Formats, messages, PTX and tables, which immediates index.
  std::vector<location> locations{
      location{}};  ///< The user's source lines. They do not shape generated code.

  [[nodiscard]] value size() const { return static_cast<value>(instructions.size()); }
  [[nodiscard]] auto values() const { return std::views::iota(value{0}, size()); }
  const instruction& operator[](value v) const { return instructions[v]; }

  /// Invalidated by `append`.
  [[nodiscard]] std::span<const value> operands(value v) const {
    return {operand_pool.data() + instructions[v].first_operand, instructions[v].operand_count};
  }
  [[nodiscard]] value operand(value v, std::size_t n) const { return operands(v)[n]; }

  /// The value of a bool or integer `constant`, extended by its type's signedness.
  [[nodiscard]] std::optional<std::int64_t> integer(value v) const;

  /// "file:line", or "an unknown line".
  [[nodiscard]] std::string where(value v) const;

  value append(opcode op, type result, std::span<const value> inputs, std::uint64_t immediate = 0,
               std::uint32_t location = 0);
  std::uint32_t add_string(std::string text);
};

/// For each `if_`, `else_`, `loop` and `block`, the position of its `end`; for an `if_` that has one, the
/// position of its `else_` too; and for every instruction, the marker that opened the innermost region around
/// it (an `else_` and an `end` count as outside). All else is `no_value`.
struct region_map {
  explicit region_map(const function& f);

  /// The `else_` or the `end` at which the arm that `v` opens stops.
  [[nodiscard]] value end_of_arm(value v) const { return else_of[v] != no_value ? else_of[v] : end[v]; }

  std::vector<value> end;
  std::vector<value> else_of;
  std::vector<value> parent;
  std::vector<value> outermost_loop;  ///< The one that each instruction opens or lies in.
  std::vector<value> loop_around;     ///< The innermost one that each instruction lies in.
};

bool contains(const function& f, opcode op);

/// The type of what an access to memory loads or stores.
inline type moved_type(const function& f, value access) {
  return f[f[access].type != type::none ? access : f.operand(access, 1)].type;
}

inline bool is_barrier(const instruction& in, memory_scope scope) {
  return in.op == opcode::barrier && in.immediate == static_cast<std::uint64_t>(scope);
}

/// Whether it is the barrier of a work-group, or of something larger.
inline bool is_group_barrier(const instruction& in) {
  return in.op == opcode::barrier && !is_barrier(in, memory_scope::sub_group);
}

/// Whether it is a shuffle, a vote or a sub-group's barrier.
inline bool joins_sub_group(const instruction& in) {
  return describe(in.op).effect == effect::converge || is_barrier(in, memory_scope::sub_group);
}

/// Whether it depends on how wide a sub-group is.
inline bool shows_sub_group(const instruction& in) {
  return describe(in.op).has(flag::of_sub_group) || joins_sub_group(in);
}

/// Whether `v` begins the three instructions `if (test) leave loop;`.
bool is_loop_exit(const function& f, value v, value loop);

/// How many operands name each instruction.
std::vector<std::uint32_t> count_uses(const function& f);

}  // namespace kerjit::ir
