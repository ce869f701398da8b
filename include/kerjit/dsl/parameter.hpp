// How a kernel's parameters are described, and how their arguments lie in the block that a launch passes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kerjit::ir {

/// When a kernel lets its successor start, if before its own end.
enum early_release : std::uint8_t { release_at_start = 1, release_after_wait = 2 };

/// The start of every argument block: what the launcher tells the kernel. Arrays are indexed by axis.
struct launch_values {
  std::array<std::int64_t, 3> global_size{1, 1, 1};
  std::array<std::int64_t, 3> global_offset{};
  std::uint64_t fault_record = 0;  ///< Address of an ir::fault_record, for kernels that use `faults`.
  std::uint32_t kernel_token = 0;  ///< Copied to the fault record, to tell which kernel wrote it.
  std::uint32_t wait_mask = 0;     ///< The parameters that must not be touched before the dependency wait.
  std::uint32_t scratch_bytes = 0;
  std::uint16_t skew = 0;           ///< Items that a coarsened kernel's first thread lacks.
  std::uint16_t release_early = 0;  ///< An `early_release`, or 0.

  friend bool operator==(const launch_values&, const launch_values&) = default;
};

/// Each parameter's bit in `launch_values::wait_mask`. The last bit also stands for unknown memory.
constexpr std::uint32_t wait_bit(std::size_t parameter) { return 1U << (parameter < 31 ? parameter : 31); }
inline constexpr std::uint32_t unknown_memory_wait_bit = wait_bit(31);

enum class parameter_kind : std::uint8_t {
  value,     ///< var<T>: the bytes of a T.
  constant,  ///< constant<T>: likewise.
  span,      ///< span_argument.
  pointer,   ///< ptr<T>: span_argument, whose size the kernel does not see; `unknown_size` for a raw address.
  mdspan,    ///< mdspan_argument<rank>.
  local_span,  ///< local_span_argument.
  root_slots,  ///< span_argument. Follows the user's parameters; the queue supplies it.
};

/// Sizes, extents and strides count elements.
struct span_argument {
  static constexpr std::int64_t unknown_size = -1;
  std::uint64_t address;
  std::int64_t size;
};

template <std::size_t Rank>
struct mdspan_argument {
  span_argument elements;  ///< Element zero, and the memory that the strides reach: see dsl/ir/reach.hpp.
  std::array<std::int64_t, Rank> extents;
  std::array<std::int64_t, Rank> strides;
};

struct local_span_argument {
  std::int64_t offset_bytes;  ///< From the start of scratch. The launcher fills it in.
  std::int64_t size;
};

/// A reducer is a `pointer` parameter with a longer argument. The kernel leaves partial results there, which
/// a second launch combines. If the compiled kernel reads them, there is one for each item of a group, and
/// they start as the identity. If it only writes them, there is one for each sub-group of the launch.
struct reducer_argument {
  span_argument partials;
  /// 2^run_bits groups in a row run on one thread, one after another, and share their items' partials.
  std::int64_t run_bits;
};

/// No element of private memory or of a constant table is aligned more strictly.
inline constexpr std::size_t max_alignment = 128;
/// Likewise of work-group memory, which is aligned past `max_alignment` only if a type asks for it.
inline constexpr std::size_t max_local_alignment = 1024;

struct parameter {
  parameter_kind kind = parameter_kind::value;
  std::uint32_t offset = 0;  ///< In the argument block; a multiple of 8.
  std::uint32_t size_bytes = 0;
  std::uint32_t element_bytes = 0;
  std::uint32_t element_alignment = 0;
  bool is_const = false;
  bool no_alias = false;  ///< The user's promise that no other parameter reaches the same memory.
  bool read = false;      ///< Whether the kernel may read the global memory behind it.
  bool written = false;

  [[nodiscard]] constexpr bool is_global_memory() const {
    return kind == parameter_kind::span || kind == parameter_kind::pointer ||
           kind == parameter_kind::mdspan || kind == parameter_kind::root_slots;
  }

  friend bool operator==(const parameter&, const parameter&) = default;
};

enum class index_kind : std::uint8_t { range, nd_range, tiles };

/// What a kernel's properties declare. Shapes are indexed by axis; 0 means "not declared".
struct declared_properties {
  std::uint32_t sub_group_size = 0;
  std::array<std::uint32_t, 3> work_group_size{};
  std::array<std::uint32_t, 3> max_work_group_size{};
  std::uint32_t max_linear_work_group_size = 0;
  bool fast_math = false;
  bool contraction = true;
  std::uint32_t min_work_groups_per_unit = 0;
  std::uint32_t pipeline_stages = 0;
  std::uint32_t band_height = 0;

  friend bool operator==(const declared_properties&, const declared_properties&) = default;
};

}  // namespace kerjit::ir
