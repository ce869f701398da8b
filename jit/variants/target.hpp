// What code is compiled for, and what that can do.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerjit::jit {

enum class backend : std::uint8_t {
#define KJ_BACK_END(name) name,
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END
};

inline constexpr std::array all_back_ends{
#define KJ_BACK_END(name) backend::name,
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END
};

/// What tile kernels can use: see dsl/ir/intrinsic.hpp.
struct tile_hardware {
  std::int64_t local_memory_bytes = 0;  ///< The most for one work-group, where items are threads.
  std::uint32_t product_types = 0;      ///< A bit for each `ir::type` that `warp_product` takes.
  bool group_products = false;          ///< Of the same types, and warpgroups can hand over registers.
  bool async_copies = false;            ///< And gates.
  bool tensor_copies = false;           ///< And `store_matrices`.
  int vector_lanes = 0;                 ///< Of 32 bits, where items are lanes.
  int vector_registers = 0;
  /// `dot_bf16` pays here. Not every processor of the target has it, so only a launch may ask.
  bool pair_products = false;

  [[nodiscard]] bool multiplies(ir::type t) const {
    return (product_types >> static_cast<unsigned>(t) & 1U) != 0;
  }
};

/// Code outside a back end's own folders asks one of these, and never which back end it has.
struct capabilities {
  std::span<const std::uint32_t> sub_group_sizes;  ///< Ascending.
  /// Each item is a thread of the hardware, and neighbouring threads should touch neighbouring memory: the
  /// passes in passes/gpu pay. Otherwise a thread runs whole groups, whose items are its vector lanes.
  bool item_threads = false;
  bool fixed_local_size = false;  ///< Code is compiled for one shape of work-group.
  bool limited_grid = false;      ///< A launch can have too many groups along an axis: see `folded_grid`.
  bool host_memory = false;       ///< Its global memory is the host's own.
  bool host_calls = false;        ///< A kernel can call the host, to print and to have every access checked.
  bool overlap = false;           ///< Kernels get dependency waits, and may start before the last one ends.
  bool graphs = false;            ///< The device replays recorded commands faster than it takes them singly.
  bool clusters = false;
  bool split_cluster_barriers = false;  ///< A group can arrive at a cluster's barrier, and wait later.
  bool inline_ptx = false;
  bool register_counts = false;     ///< Its compiler reports each kernel's registers and spills.
  bool pieces = false;              ///< Its compiler is much faster on a long kernel that is cut into pieces.
  bool vector_comparisons = false;  ///< One instruction compares vectors of integers, of 8 bytes too.
  std::uint32_t extensions = 0;     ///< See `ir::bit_of`.
  std::uint32_t unroll_budget = 0;  ///< Loops this short, in instructions, are unrolled unasked.
  tile_hardware tiles{};
};

struct target {
  jit::backend backend = backend::cuda;
  /// "sm_90", or a name for the CPU's instruction set. It fixes every feature that the code may use.
  std::string name;
  int cuda_arch = 0;  ///< What a kernel's `cuda_arch()` gives: 90 for sm_90, and 0 on other back ends.

  static target cuda(int arch) { return {backend::cuda, "sm_" + std::to_string(arch), arch}; }

  [[nodiscard]] capabilities has() const;
  [[nodiscard]] bool can_overlap() const { return has().overlap; }

  friend bool operator==(const target&, const target&) = default;
};

/// What is known of a back end even in a build that leaves it out, which may still read its cache entries.
struct back_end_traits {
  std::string_view title;        ///< In messages and in its build option: "CUDA".
  std::string_view source_file;  ///< What KERJIT_DUMP calls its generated source.
  /// In IR instructions: what a program must hold to be worth a run of the compiler to itself.
  std::size_t least_work_per_program;
  capabilities (*capabilities_of)(const target&);
  /// The target that a user means by `name`, if code can be built for it where it is absent.
  std::optional<target> (*cross_target)(std::string_view name);
};

#define KJ_BACK_END(name)              \
  namespace name {                     \
  extern const back_end_traits traits; \
  }
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END

inline const back_end_traits& traits_of(backend which) {
  static constexpr std::array all{
#define KJ_BACK_END(name) &name::traits,
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END
  };
  return *all[static_cast<std::size_t>(which)];
}

inline capabilities target::has() const { return traits_of(backend).capabilities_of(*this); }

/// In the order of `backend`, as users type them: "cuda".
inline constexpr std::array back_end_names{
#define KJ_BACK_END(name) std::string_view{#name},
#include "jit/variants/back_ends.def"
#undef KJ_BACK_END
};

constexpr std::string_view name_of(backend which) { return back_end_names[static_cast<std::size_t>(which)]; }

}  // namespace kerjit::jit
