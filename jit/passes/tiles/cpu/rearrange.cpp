// Moving the elements of a tile.
#include "jit/passes/tiles/cpu/whole_tiles.hpp"

namespace kerjit::jit::tiles::cpu {
namespace {

/// A square of vectors. Each round exchanges one bit of the row's number with that of the lane's.
void transpose_in_registers(vector_writer& out, std::vector<val>& rows) {
  for (int bit = 1; bit < out.unit.lanes; bit *= 2) {
    const val is_upper = (out.lane & bit) != 0;
    for (int n = 0; n < out.unit.lanes; ++n) {
      if ((n & bit) != 0) continue;
      const val low = rows[n];
      const val high = rows[n + bit];
      rows[n] = select(is_upper, out.shuffle(high, out.lane ^ bit), low);
      rows[n + bit] = select(is_upper, high, out.shuffle(low, out.lane ^ bit));
    }
  }
}

}  // namespace

void transpose(vector_writer& out, const buffer& from, const buffer& to) {
  const int lanes = out.unit.lanes;
  if (from.shape.rows % lanes != 0 || from.shape.columns % lanes != 0 || ir::size_of(from.element) < 4) {
    return out.for_elements(to.shape, [&](val row, val column) {
      // NOLINTNEXTLINE(readability-suspicious-call-argument): that is what transposes it.
      out.store(out.address(to, row, column), out.fetch(from, column, row));
    });
  }
  out.repeat(from.shape.rows, lanes, [&](val i) {
    out.repeat(from.shape.columns, lanes, [&](val j) {
      std::vector<val> square(lanes);
      for (int n = 0; n < lanes; ++n) square[n] = out.fetch(from, i + n, j + out.lane);
      transpose_in_registers(out, square);
      for (int n = 0; n < lanes; ++n) out.store(out.address(to, j + n, i + out.lane), square[n]);
    });
  });
}

void pair_rows(vector_writer& out, const buffer& from, const buffer& to) {
  out.for_elements(to.shape, [&](val row, val column) {
    const auto half = [&](int n) {
      return out.fetch(from, (row * 2) + n, column).bits_as(ir::type::u16).as(ir::type::u32);
    };
    out.store(out.address(to, row, column), half(0) | (half(1) << 16));
  });
}

void take_part(vector_writer& out, const part_of_tile& part, const buffer& from, const buffer& to) {
  const auto near = [&](ir::value first, int own, int whole) {
    return max(min(out.mapped(first), whole), -own);
  };
  const val first_row = near(part.first_row, to.shape.rows, from.shape.rows);
  const val first_column = near(part.first_column, to.shape.columns, from.shape.columns);
  out.for_elements(to.shape, [&](val row, val column) {
    const val i = row + first_row;
    const val j = (column / part.repeats) + first_column;
    const val is_inside = (0 <= i) & (i < from.shape.rows) & (0 <= j) & (j < from.shape.columns);
    out.store(out.address(to, row, column), out.load_if(is_inside, from.element, out.address(from, i, j)));
  });
}

}  // namespace kerjit::jit::tiles::cpu
