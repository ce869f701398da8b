// A load or a store of a tile, and the code that finds which of its elements lie in the array.
#pragma once

#include <optional>
#include <vector>

#include "jit/passes/tiles/shapes.hpp"
#include "jit/passes/tiles/writer.hpp"

namespace kerjit::jit::tiles {

/// The operands of a `tile_load` or a `tile_store`.
struct tile_access {
  struct dimension {
    ir::value position;
    ir::value extent;
    ir::value stride;
  };

  tile_access(const ir::function& f, ir::value v);

  [[nodiscard]] const dimension& rows() const { return dimensions.end()[-2]; }
  [[nodiscard]] const dimension& columns() const { return dimensions.back(); }
  /// The same elements, with rows and columns exchanged. Not if it gathers.
  [[nodiscard]] tile_access flipped() const;
  /// Whether neighbours are known to lie next to each other in a column, and not in a row.
  [[nodiscard]] bool is_column_major(const ir::function& f) const;

  ir::value base;
  ir::type element;
  tiles::shape shape;
  bool gathers;  ///< The position of its rows is a tile, which names each one.
  std::vector<dimension> dimensions;
};

/// The operands of the `tile_load` or `tile_store` that reaches the same elements as with these, transposed.
std::vector<ir::value> flip_access(ir::opcode op, std::vector<ir::value> operands);

/// What has been worked out once for an access. Rows and columns are i32 and count from the tile's corner.
class window {
 public:
  /// `out` has mapped the access's scalar operands.
  window(writer& out, const tile_access& access);

  /// `row` is the i64 that names it, if the access gathers.
  [[nodiscard]] val has_row(val row) const;
  [[nodiscard]] val has_column(val column) const { return (first_column <= column) & (column < end_column); }
  [[nodiscard]] val has_all_columns() const { return (first_column == 0) & (end_column == shape_.columns); }
  /// It has no row from this one on.
  [[nodiscard]] val end_row() const { return gathers_ ? end_column.like(shape_.rows) : end_row_; }
  [[nodiscard]] val row_address(val row) const;
  [[nodiscard]] val address(val row_start, val column) const;
  /// Whether each run of `count` columns, from a multiple of that on, is contiguous and aligned to its size.
  [[nodiscard]] val starts_are_aligned(int count) const;

  val matrix;  ///< Element zero of the array's last two dimensions.
  val corner;
  val row_stride;
  val column_stride;
  val first_column;
  val end_column;

 private:
  tiles::shape shape_;
  std::uint32_t element_bytes_;
  bool gathers_;
  val first_row_;
  val end_row_;
};

}  // namespace kerjit::jit::tiles
