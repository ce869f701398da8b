// The facts about one launch that a compiled kernel may rely on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace kerjit::jit {

/// How the threads of a range kernel share its items.
enum class coarsening : std::uint8_t {
  none,    ///< One item each.
  packed,  ///< Neighbours along axis 0, moved 16 bytes at a time.
  spread,  ///< Items a warp's width apart: for arguments that are not aligned alike.
  /// A box of neighbours, which share what they load. The compiler picks it (`metadata::items_per_thread`),
  /// from boxes that are one item deep along axis 2, or from all.
  rows,
  planes,
};

constexpr bool walks(coarsening layout) { return layout == coarsening::rows || layout == coarsening::planes; }

/// A variant that was compiled without one of these serves too, but is slower.
enum tile_hint : std::uint8_t {
  /// An array that is read has rows that start halfway into 32 bytes, and the range has several rows.
  splits_sectors = 1,
  /// The kernel multiplies bfloat16, and this processor has a fast instruction for pairs of those.
  has_pair_products = 2,
};

/// The defaults assume nothing about the arguments. Cheap to compare on every launch.
struct launch_facts {
  /// No id is negative, and no id, size, extent or stride is larger than `small_limit`. Unless `has_offset`,
  /// there is no global offset.
  bool small = false;
  bool disjoint = false;  ///< No parameter's written memory is reached through another parameter.
  jit::coarsening coarsening = coarsening::none;
  /// The groups are numbered linearly (x fastest) over a CUDA grid of any shape with at least that many
  /// blocks, because their own shape exceeds the grid's limits.
  bool folded_grid = false;
  std::array<std::uint16_t, 3> local_size{};  ///< By axis; zeros for "any". The CPU always fixes it.
  bool has_offset = false;                    ///< Only if `small`.
  /// Only for threads that walk. Along axis 0, the range, its offset and where each row of each mdspan starts
  /// are all multiples of `variant_choices::row_pack` elements.
  bool aligned_rows = false;
  /// By `mdspan_layout::bit`: those whose last stride is 1, and those that have the strides of their model.
  std::uint8_t unit_strides = 0;
  std::uint8_t equal_strides = 0;
  /// Likewise, only for tile kernels. Those whose stride of 1 is the last but one. Those that are not empty,
  /// and whose runs along that stride all start at multiples of 16 bytes and go forwards; and those that also
  /// end so.
  std::uint8_t column_major = 0;
  std::uint8_t aligned_starts = 0;
  std::uint8_t aligned_ends = 0;
  std::uint8_t tile_hints = 0;  ///< Bits of `tile_hint`.

  /// As a truth value, in a type that leaves no padding: the block is an `ir::argument_table`, and the other
  /// facts hold for each launch in it.
  std::uint16_t side_by_side = 0;

  friend bool operator==(const launch_facts&, const launch_facts&) = default;
};

struct variant {
  launch_facts facts;
  /// The bytes of each `constant` parameter, in order, without padding between them.
  std::vector<std::byte> constants;

  friend bool operator==(const variant&, const variant&) = default;
};

/// Such as "small, packed" or "general".
std::string describe(const launch_facts& facts);

}  // namespace kerjit::jit
