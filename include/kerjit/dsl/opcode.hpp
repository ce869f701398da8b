// The vocabulary that the front end's templates share with the IR.
#pragma once

#include <cstdint>

namespace kerjit {

enum class memory_order : std::uint8_t { relaxed, acquire, release, acq_rel, seq_cst };
enum class memory_scope : std::uint8_t { sub_group, work_group, cluster, device, system };

/// How long a loaded or stored line is worth keeping. A hint never changes a result.
enum class cache_hint : std::uint8_t {
  none,
  streaming,  ///< Touched once: evict it first.
  global,     ///< Keep it in the cache that all groups share, and out of the group's own.
};

/// The global memory that inline PTX may touch. Work-group and private memory need no mention.
enum class ptx_memory : std::uint8_t {
  inferred,  ///< What its text shows, and anything where that is not certain.
  none,
  operands,  ///< The arguments that its pointer operands point into. It writes those that are not const.
  anything,
};

namespace ir {

enum class opcode : std::uint8_t {
#define KJ_SCALAR(name, ...) name,
#define KJ_SPECIAL(name, ...) name,
#define KJ_ABSTRACT(name, ...) name,
#define KJ_PLANNED(name, ...) name,
#include <kerjit/dsl/operations.def>
};

/// Only casts, selects, variables and memory operations take tf32 and the types narrower than 32 bits.
enum class type : std::uint8_t {
  none,
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  e4m3,
  e5m2,
  f16,
  bf16,
  tf32,
  f32,
  f64,
  pointer
};

/// The operators that the compiler can apply by itself. Stored kernels hold these numbers.
enum class reduction : std::uint8_t { add, multiply, min, max, minimum, maximum, bit_and, bit_or, bit_xor };

/// Why a tile must have certain extents.
enum class extent_rule : std::uint8_t { assignment, join, line };

/// The immediate of a scalar operation that may use a faster, less exact form.
inline constexpr std::uint64_t fast_math_allowed = 1;

}  // namespace ir
}  // namespace kerjit
