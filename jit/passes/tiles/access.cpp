#include "jit/passes/tiles/access.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace kerjit::jit::tiles {

using enum ir::type;

tile_access::tile_access(const ir::function& f, ir::value v)
    : base{f.operand(v, 0)}, element{ir::moved_type(f, v)}, gathers{f[v].immediate == 1} {
  const std::size_t extents = f[v].op == ir::opcode::tile_load ? 1 : 2;
  shape = shape_in(f, v, extents);
  for (std::size_t n = extents + 2; n < f[v].operand_count; n += 3)
    dimensions.push_back({f.operand(v, n), f.operand(v, n + 1), f.operand(v, n + 2)});
}

tile_access tile_access::flipped() const {
  tile_access other = *this;
  other.shape = shape.flipped();
  std::swap(other.dimensions.end()[-2], other.dimensions.back());
  return other;
}

bool tile_access::is_column_major(const ir::function& f) const {
  return !gathers && f.integer(rows().stride) == 1 && f.integer(columns().stride) != 1;
}

std::vector<ir::value> flip_access(ir::opcode op, std::vector<ir::value> operands) {
  const std::size_t extents = op == ir::opcode::tile_load ? 1 : 2;
  std::swap(operands[extents], operands[extents + 1]);
  std::swap_ranges(operands.end() - 6, operands.end() - 3, operands.end() - 3);
  return operands;
}

window::window(writer& out, const tile_access& access)
    : matrix{out.mapped(access.base)},
      row_stride{out.mapped(access.rows().stride)},
      column_stride{out.mapped(access.columns().stride)},
      shape_{access.shape},
      element_bytes_{ir::size_of(access.element)},
      gathers_{access.gathers} {
  // A position far outside is first brought near, so that nothing overflows.
  const auto near = [&](const tile_access::dimension& d, int count) {
    return max(min(out.mapped(d.position), out.mapped(d.extent)), -count);
  };
  const auto end_of = [&](const tile_access::dimension& d, val start, int count) {
    return max(min(out.mapped(d.extent) - start, count), 0).as(i32);
  };
  val exists = out.truth(true);
  for (const auto& d : std::span{access.dimensions}.first(access.dimensions.size() - 2)) {
    const val index = near(d, 1);
    exists = exists & (0 <= index) & (index < out.mapped(d.extent));
    matrix = matrix.at(index * out.mapped(d.stride), element_bytes_);
  }
  const val column = near(access.columns(), shape_.columns);
  first_column = max(0 - column, 0).as(i32);
  end_column = end_of(access.columns(), column, shape_.columns);
  corner = matrix.at(column * column_stride, element_bytes_);
  if (gathers_) {
    end_row_ = out.mapped(access.rows().extent);
    first_row_ = end_row_.like(0);
  } else {
    const val row = near(access.rows(), shape_.rows);
    first_row_ = max(0 - row, 0).as(i32);
    end_row_ = end_of(access.rows(), row, shape_.rows);
    corner = corner.at(row * row_stride, element_bytes_);
  }
  end_row_ = select(exists, end_row_, end_row_.like(0));
}

val window::has_row(val row) const { return (first_row_ <= row) & (row < end_row_); }

val window::row_address(val row) const {
  return corner.at((gathers_ ? select(has_row(row), row, row.like(0)) : row.as(i64)) * row_stride,
                   element_bytes_);
}

val window::address(val row_start, val column) const {
  return row_start.at(column.as(i64) * column_stride, element_bytes_);
}

val window::starts_are_aligned(int count) const {
  const val steps = (shape_.rows == 1 && !gathers_ ? row_stride.like(0) : row_stride) | first_column.as(i64);
  return (column_stride == 1) & ((steps & (count - 1)) == 0) &
         ((corner.bits_as(u64) & ((count * element_bytes_) - 1)) == 0);
}

}  // namespace kerjit::jit::tiles
