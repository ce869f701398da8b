// Tracing the operations on tiles.
#include <fmt/core.h>
#include <kerjit/dsl/tile_access.hpp>
#include <kerjit/dsl/tile_algorithms.hpp>

#include <span>

namespace kerjit {
namespace detail {

using ir::opcode;

handle tile_of(const handle& element, const tile_extents& extents) {
  return emit(opcode::tile_of, type_held(element), {element, extents.rows.node, extents.columns.node});
}

handle exactly(const handle& element, const tile_extents& own, const tile_extents& extents,
               ir::extent_rule why) {
  return emit(opcode::tile_of, type_held(element),
              {element, extents.rows.node, extents.columns.node, own.rows.node, own.columns.node},
              static_cast<std::uint64_t>(why));
}

handle tile_part(const handle& element, const tile_extents& whole, const tile_extents& part,
                 const tile_extents& first, const var<int>& repeats) {
  return emit(opcode::tile_part, type_held(element),
              {element, whole.rows.node, whole.columns.node, part.rows.node, part.columns.node,
               first.rows.node, first.columns.node, repeats.node});
}

bool reduces_rows(along axis) {
  if (axis.axis < -2 || axis.axis > 1) refuse(fmt::format("a tile has no axis {}", axis.axis));
  return axis.axis % 2 != 0;
}

handle reduce_tile(const handle& element, const tile_extents& extents, ir::reduction how, bool of_rows) {
  return emit(of_rows ? opcode::reduce_rows : opcode::reduce_columns, type_held(element),
              {element, extents.rows.node, extents.columns.node}, static_cast<std::uint64_t>(how));
}

tile_place::tile_place(handle base, std::size_t element_bytes, list<const tile_position> position,
                       const var<std::int64_t>* extents, const var<std::int64_t>* strides,
                       const tile_extents& size)
    : base_{convert(ir::type::pointer, base)},
      element_bytes_{element_bytes},
      size_{size},
      is_line_{position.size == 1} {
  dimensions_.reserve(position.size + 1);
  for (std::size_t d = 0; d < position.size; ++d) {
    const tile_position& each = position.first[d];
    if (each.names_each_row && d + 2 != position.size)
      refuse("only the position of a tile's rows, the last but one, can itself be a tile");
    names_each_row_ |= each.names_each_row;
    dimensions_.push_back({var<std::int64_t>{convert(ir::type::i64, each.value)}, extents[d], strides[d]});
  }
  if (!is_line_) return;
  const dimension line = dimensions_.back();
  const auto either = [&](const var<bool>& is_it) -> dimension {
    return {where(is_it, line.position, 0), where(is_it, line.extent, 1), where(is_it, line.stride, 0)};
  };
  const var<bool> is_column = cast<bool>((size.columns == 1) & (size.rows != 1));
  dimensions_.clear();
  dimensions_.push_back(either(is_column));
  dimensions_.push_back(either(!is_column));
}

handle tile_place::fitted(const handle& element) const {
  if (!is_line_) return element;
  return exactly(element, size_, {where(size_.columns == 1, size_.rows, 1), size_.columns},
                 ir::extent_rule::line);
}

handle tile_place::emit_access(opcode op, ir::type type, std::vector<handle> operands) const {
  operands.insert(operands.end(), {size_.rows.node, size_.columns.node});
  for (const dimension& d : dimensions_)
    operands.insert(operands.end(), {d.position.node, d.extent.node, d.stride.node});
  return emit(op, type, {operands.data(), operands.size()}, names_each_row_ ? 1 : 0);
}

handle tile_place::load(ir::type element) const {
  return fitted(emit_access(opcode::tile_load, element, {base_.node}));
}

void tile_place::store(const handle& element) const {
  static_cast<void>(emit_access(opcode::tile_store, ir::type::none, {base_.node, fitted(element)}));
}

tile<bool> tile_place::inside() const {
  const auto holds = [](const dimension& d) {
    return cast<bool>((d.position >= 0) & (d.position < d.extent));
  };
  // In 32 bits, as there is a test for each element.
  const auto covers = [](const dimension& d, const tile<int>& ids, const var<int>& count) {
    const var<std::int64_t> first = max(min(d.position, d.extent), -count);
    return ids >= cast<int>(max(-first, 0)) && ids < cast<int>(min(d.extent - first, count));
  };
  const dimension& rows = dimensions_.end()[-2];
  tile<bool> result{size_, covers(dimensions_.back(), column_ids(size_.columns), size_.columns)};
  result = result && (names_each_row_ ? tiles::make(holds(rows), {size_.rows, 1})
                                      : covers(rows, row_ids(size_.rows), size_.rows));
  for (const dimension& d : std::span{dimensions_}.first(dimensions_.size() - 2)) result = result && holds(d);
  return result;
}

handle tile_place::addresses() const {
  // Unsigned, so that a position far outside may wrap.
  tile<std::uint64_t> offsets{size_};
  for (std::size_t n = 0; n < dimensions_.size(); ++n) {
    const dimension& d = dimensions_[n];
    const auto stride = cast<std::uint64_t>(d.stride);
    offsets += tiles::make(cast<std::uint64_t>(d.position) * stride, size_);
    if (n + 2 == dimensions_.size() && !names_each_row_) offsets += row_ids(size_.rows) * stride;
    if (n + 1 == dimensions_.size()) offsets += column_ids(size_.columns) * stride;
  }
  return element_address(base_.node, convert(ir::type::i64, fitted(tiles::element(offsets).node)),
                         element_bytes_, nullptr);
}

}  // namespace detail

tile<int> row_ids(const tile_extent& count) {
  const tile_extents column{count, 1};
  return detail::tiles::make(var<int>{detail::emit(ir::opcode::tile_ids, ir::type::i32, {count.node}, 1)},
                             column);
}

tile<int> column_ids(const tile_extent& count) {
  const tile_extents row{1, count};
  return detail::tiles::make(var<int>{detail::emit(ir::opcode::tile_ids, ir::type::i32, {count.node}, 0)},
                             row);
}

}  // namespace kerjit
