#include "algorithms/arrays/long_values.hpp"

#include <kerjit/algorithms/assign.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "algorithms/machinery/aliasing.hpp"
#include "algorithms/machinery/temporary.hpp"

namespace kerjit::algorithms {
namespace {

/// The same memory, with one more dimension for each element's words. Borrows `shape` and `strides`.
operand as_words(const operand& one, const detail::element_type& word, sizes& shape, sizes& strides) {
  const std::int64_t words = one.type->size_bytes / word.size_bytes;
  shape = shape_of(one);
  for (std::size_t d = 0; d < one.rank; ++d)
    strides.push_back(words * (one.strides == nullptr ? 1 : one.strides[d]));
  shape.push_back(words);
  strides.push_back(1);
  return {one.kind,     &word,        one.owner,      one.data,         one.size * words,
          shape.size(), shape.data(), strides.data(), one.first * words};
}

/// Rows of values in new memory, which the operator combines in place, column by column.
class table {
 public:
  table(queue& q, const detail::combiner& op, std::int64_t rows, std::int64_t columns)
      : q_{q}, op_{op}, columns_{columns}, memory_{q, *op.type, {rows, columns}} {}

  [[nodiscard]] operand rows(std::int64_t first, std::int64_t count) const {
    operand some = memory_.flat();
    some.data = static_cast<const std::byte*>(some.data) + (first * columns_ * op_.type->size_bytes);
    some.size = count * columns_;
    return some;
  }

  /// Combines `count` pairs of rows that are `distance` apart, from row `first` on. Each result replaces the
  /// earlier or the later of its pair.
  void combine(std::int64_t first, std::int64_t distance, std::int64_t count, bool into_later) const {
    if (count == 0) return;
    const std::array extents{count, columns_};
    const std::array<std::int64_t, 2> strides{2 * distance * columns_, 1};
    const auto every_other = [&](std::int64_t row) {
      operand some = rows(row, ((count - 1) * 2 * distance) + 1);
      some.rank = 2;
      some.extents = extents.data();
      some.strides = strides.data();
      return some;
    };
    const std::array pair{every_other(first), every_other(first + distance)};
    const auto apply = [](const void* erased, const detail::snapshot* elements) {
      const auto& op = *static_cast<const detail::combiner*>(erased);
      return op.apply(op.op, elements[0], elements[1]);
    };
    detail::assign_arrays(q_, {&pair.at(into_later ? 1 : 0), 1},
                          {{pair.data(), 2}, apply, &op_, op_.has_user_code, op_.serial});
  }

 private:
  queue& q_;
  const detail::combiner& op_;
  std::int64_t columns_;
  temporary memory_;
};

/// The rows of a table in the formula's shape, with the axis, if there is one, running from row to row.
/// Borrows `shape` and fills in `strides`.
operand across_rows(const operand& rows, const sizes& shape, const along* axis, sizes& strides) {
  const operand all = reshaped(rows, shape, strides);
  if (axis == nullptr) return all;
  const std::size_t down = detail::axis_index(axis->axis, shape.size());
  for (std::size_t d = 0; d < down; ++d) strides[d] /= shape[down];
  strides[down] = rows.size / shape[down];
  return all;
}

}  // namespace

bool copy_as_words(queue& q, const operand& to, const operand& from) {
  if (!to.type->is_long || from.kind != operand_kind::memory || from.beneath != nullptr ||
      std::max(to.rank, from.rank) == detail::max_array_rank)
    return false;
  const detail::element_type& word = to.type->alignment >= 4 ? detail::element_type_of<std::uint32_t>
                                                             : detail::element_type_of<std::uint8_t>;
  std::array<sizes, 4> kept;
  copy_array(q, as_words(to, word, kept[0], kept[1]), as_words(from, word, kept[2], kept[3]));
  return true;
}

void reduce_in_passes(queue& q, const operand& to, const formula& from, const detail::combiner& op,
                      const along* axis) {
  const sizes shape = shape_of(from);
  const std::int64_t length = product(shape) / to.size;
  const table values{q, op, length, to.size};
  sizes strides;
  const operand all = across_rows(values.rows(0, length), shape, axis, strides);
  detail::assign_arrays(q, {&all, 1}, from);
  for (std::int64_t distance = 1; distance < length; distance *= 2)
    values.combine(0, distance, (length + distance - 1) / (2 * distance), false);
  copy_array(q, to, values.rows(0, 1));
}

/// Brent and Kung's scan: sums of ever longer blocks, and then the places between their ends.
void scan_in_passes(queue& q, const operand& to, const formula& from, const detail::combiner& op,
                    const void* first, const along* axis) {
  const sizes shape = shape_of(from);
  const std::int64_t length = axis != nullptr ? shape[detail::axis_index(axis->axis, shape.size())] : to.size;
  const table values{q, op, length + 1, to.size / length};
  if (first != nullptr) {
    const temporary start{q, *op.type, {}};
    q.copy(std::span{static_cast<const std::byte*>(first), op.type->size_bytes},
           viewed_as<std::byte>(start.flat()));
    copy_array(q, values.rows(0, 1), start.shaped());
  }
  sizes strides;
  const operand all = across_rows(values.rows(first != nullptr ? 1 : 0, length), shape, axis, strides);
  detail::assign_arrays(q, {&all, 1}, from);
  std::int64_t distance = 1;
  for (; 2 * distance <= length; distance *= 2)
    values.combine(distance - 1, distance, length / (2 * distance), true);
  for (distance /= 2; distance > 0; distance /= 2)
    values.combine((2 * distance) - 1, distance, (length - distance) / (2 * distance), true);
  sizes dense;
  copy_array(q, reshaped(to, shape, dense), across_rows(values.rows(0, length), shape, axis, strides));
}

}  // namespace kerjit::algorithms
