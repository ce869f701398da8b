// The instructions of a GPU that tile kernels are lowered to.
#pragma once

#include <kerjit/dsl/opcode.hpp>

#include <cstdint>

namespace kerjit::ir {

/// The operands are in parentheses. An address in work-group memory is a u32, as `shared_address` gives it. A
/// *gate* is a barrier there, which opens and changes its phase when its arrivals and its bytes are all in.
enum class intrinsic_kind : std::uint8_t {
  make_gate,            ///< (gate, arrivals)
  publish_gates,        ///< To the copy engine.
  arrive,               ///< (gate)
  arrive_in_group,      ///< (gate, number of a group in the cluster)
  arrive_expecting,     ///< (gate, bytes), which tensor loads will bring.
  arrive_after_copies,  ///< (gate), once this thread's `copy`s so far are done.
  await_gate,           ///< (gate, parity of the phase that must be over)
  team_barrier,         ///< For the first `detail` threads.
  elect,                ///< Gives 1 in one lane of the warp, and 0 in the others.

  copy,           ///< (pointer, to, bytes): writes `detail` bytes, which are zeros past those that it reads.
  await_copies,   ///< All of this thread's.
  tensor_load,    ///< (pointer, to, gate, coordinates...), through the tensor map numbered `detail`.
  paired_load,    ///< Likewise, to the same place and gate in both groups of a cluster.
  tensor_store,   ///< (pointer, from, coordinates...), likewise. The pointer only names the memory.
  await_stores,   ///< Until at most `detail` of this thread's have yet to read their source.
  prefetch_map,   ///< The tensor map numbered `detail`.
  fence_engines,  ///< Orders this thread's accesses to work-group memory with tensor copies and
                  ///< `group_product`.

  grow_registers,  ///< To `detail` for each thread of the warpgroup.
  shrink_registers,

  load_matrices,   ///< (row): an output for each matrix of 8 x 8 halves, transposed if `detail` is 1.
  store_matrices,  ///< (row, four words)
  /// (a's four words, b's two): adds to its outputs the product of 16 rows and 8 columns, 32 bytes deep.
  warp_product,
  /// Likewise for four warps, 64 rows and any columns. Each step of 32 bytes takes a's four words or its
  /// descriptor, then b's descriptor. `detail` holds `product_flag`s.
  group_product,

  /// (last, otherwise): gives the launch's next number up to `last`, or `otherwise` if it has no counter.
  take_ticket,
};

enum product_flag : std::uint8_t {
  starts_at_zero = 1,
  a_in_registers = 2,
  a_transposed = 4,  ///< In memory, the depth is not its fastest dimension.
  b_transposed = 8,
};

/// The immediate of the operation of this name. Its first `outputs` operands give the types of the results,
/// which `extract` reads; only a product uses their values.
struct intrinsic {
  intrinsic_kind kind{};
  type a = type::none;  ///< Of a product's operands.
  type b = type::none;
  std::uint8_t reserved = 0;
  std::uint16_t outputs = 0;
  std::uint16_t detail = 0;

  [[nodiscard]] constexpr bool reads_global() const {
    return kind == intrinsic_kind::copy || kind == intrinsic_kind::tensor_load ||
           kind == intrinsic_kind::paired_load;
  }
  [[nodiscard]] constexpr bool writes_global() const { return kind == intrinsic_kind::tensor_store; }
  [[nodiscard]] constexpr bool accumulates() const {
    return kind == intrinsic_kind::warp_product ||
           (kind == intrinsic_kind::group_product && (detail & starts_at_zero) == 0);
  }
};

}  // namespace kerjit::ir
