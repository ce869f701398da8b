#include "algorithms/expressions/tiled_operand.hpp"

#include <algorithm>

namespace kerjit::algorithms {

tiled_operand::tiled_operand(launcher& call, const iteration_space& arrays, const array& one,
                             const tile_axes& axes)
    : type_{one.given.type}, is_memory_{one.is_memory()} {
  std::array<std::int64_t, 4> extents{};
  std::array<std::int64_t, 4> strides{};
  for (std::size_t d = 4; d-- > 0;) {
    strides[d] = one.strides[axes[d]];
    repeats_[d] = strides[d] == 0 && arrays.extents[axes[d]] > 1;
    extents[d] = repeats_[d] ? 1 : arrays.extents[axes[d]];
    // Any stride will do for an extent of 1, and these keep to the fast ways of loading.
    if (is_memory_ && extents[d] == 1) strides[d] = d == 3 ? 1 : 16;
  }
  call.specialize(repeats_);
  call.specialize(is_memory_);
  call.specialize_on(*type_);
  if (is_memory_) {
    parameter_ = call.pass_strided(one.given, extents, strides);
    return;
  }
  for (std::size_t d = 0; d < steps_.size(); ++d)
    steps_[d] = call.pass_number(d < 4 ? strides[d] : one.given.first);
}

detail::tile_place tiled_operand::place(const tile_corner& at, int rows, int columns) const {
  // The elements' type shows only in `load` and `store`.
  const mdspan<std::uint8_t, 4> memory{detail::parameter_initializer(parameter_)};
  const auto start = [&](std::size_t d) { return repeats_[d] ? index{0} : at[d]; };
  return {
      memory, {start(0), start(1), start(2), start(3)}, {repeats_[2] ? 1 : rows, repeats_[3] ? 1 : columns}};
}

value tiled_operand::load(const tile_corner& at, int rows, int columns) const {
  if (!is_memory_) {
    const index first = *steps_[4] + (at[0] * *steps_[0]) + (at[1] * *steps_[1]);
    return value{detail::tiles::element(first + ((at[2] + row_ids(rows)) * *steps_[2]) +
                                        ((at[3] + column_ids(columns)) * *steps_[3]))};
  }
  return {place(at, rows, columns).load(type_->number), type_->number};
}

void tiled_operand::store(const tile_corner& at, int rows, int columns, const value& x) const {
  place(at, rows, columns).store(detail::convert(type_->number, x.parts().handles.front()));
}

tile<bool> tiled_operand::inside(const tile_corner& at, int rows, int columns) const {
  return place(at, rows, columns).inside();
}

}  // namespace kerjit::algorithms
