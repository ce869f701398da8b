// The shape that an algorithm walks, and how each of its operands lies along it. Nothing here allocates.
#pragma once

#include <kerjit/algorithms/formula.hpp>

#include <boost/container/static_vector.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "dsl/ir/rounding.hpp"

namespace kerjit::algorithms {

using detail::formula;
using detail::operand;
using detail::operand_kind;
using ir::divide_up;
using ir::round_up;

/// A product has one dimension more than its result, and the arrays of up to four factors.
template <class T>
using per_dimension = boost::container::static_vector<T, detail::max_array_rank + 1>;
template <class T>
using per_operand = boost::container::static_vector<T, detail::max_operands + 4>;

using sizes = per_dimension<std::int64_t>;

sizes shape_of(const operand& one);
sizes shape_of(const detail::layout& dense);
/// By NumPy's rules. Throws errc::invalid, naming two shapes that do not fit.
sizes shape_of(detail::list<const operand> whole);
inline sizes shape_of(const formula& whole) { return shape_of(whole.operands); }
std::int64_t product(const sizes& shape);
bool broadcasts(const sizes& given, const sizes& shape);
/// The shape with the indices' in place of the axis. Throws errc::invalid if that has too many dimensions.
sizes with_indices(sizes shape, std::size_t axis, const sizes& indices);
/// Such as "(3, 4)".
std::string describe(const sizes& shape);

/// `flat`, which is contiguous, in a shape with as many elements. Borrows `shape` and fills in `strides`.
operand reshaped(operand flat, const sizes& shape, sizes& strides);

/// Of element zero, if it has no layouts beneath.
inline std::uintptr_t address_of(const operand& one) {
  return reinterpret_cast<std::uintptr_t>(one.data) +
         static_cast<std::uintptr_t>(one.first * one.type->size_bytes);
}

/// An operand, with a stride for each of the iteration space's dimensions.
struct array {
  /// A stride is 0 where the operand is broadcast.
  array(const operand& one, std::size_t rank);

  operand given;
  sizes strides;
  bool is_read = false;
  bool is_written = false;
  detail::allocation_handle copy;  ///< Set if `given` now names a copy.

  [[nodiscard]] bool is_memory() const { return given.kind == operand_kind::memory; }
  [[nodiscard]] bool is_derived() const { return given.kind == operand_kind::derived; }
  /// Whether its strides count elements of its memory, and not positions in a layout beneath.
  [[nodiscard]] bool is_direct() const { return given.beneath == nullptr; }
  /// Of element zero, if it is direct.
  [[nodiscard]] std::uintptr_t address() const { return address_of(given); }
  [[nodiscard]] std::int64_t element_bytes() const { return given.type->size_bytes; }
};

/// Whether one load, or one derivation, serves both.
bool are_same(const array& a, const array& b);

/// A kernel walks up to three parts, each of them some of the dimensions, counted in row-major order.
enum part : std::uint8_t { inner, middle, outer };

struct iteration_space {
  /// Every operand broadcasts to `shape`. All dimensions start in the inner part. A derived operand is one
  /// that the kernel itself computes, so it gets no strides.
  iteration_space(const sizes& shape, const formula& from, detail::list<const operand> to = {});

  [[nodiscard]] std::size_t rank() const { return extents.size(); }
  [[nodiscard]] std::int64_t count(part which) const;
  /// The dimension of this part that varies fastest, or `rank()` if it has none.
  [[nodiscard]] std::size_t fastest(part which) const;
  /// Of one element of each array that is read.
  [[nodiscard]] std::int64_t read_bytes() const;
  /// The memory that has the most elements, or null.
  [[nodiscard]] const array* largest() const;

  /// Orders and directs the dimensions as this array's memory does. That changes the order of the elements.
  void follow(const array& model);
  /// Adds a dimension before number `d`, along which every array is broadcast.
  void insert(std::size_t d, std::int64_t extent, part which);
  /// Makes this dimension the fastest.
  void move_to_end(std::size_t d);
  /// The dimensions before `first` become the outer part, those from `end` on the inner, and the rest the
  /// middle.
  void divide(std::size_t first, std::size_t end);
  /// Drops the dimensions of extent 1, and joins neighbours in one part that no array tells apart.
  void merge();

  /// Calls `visit` with each of the spaces in which the first `fixed` dimensions have one index.
  void for_each_slice(std::size_t fixed, const std::function<void(const iteration_space&)>& visit) const;

  sizes extents;
  per_dimension<part> parts;
  per_operand<array> arrays;         ///< The destinations come first. One that is named twice is here once.
  per_operand<std::uint8_t> inputs;  ///< For each of the formula's operands, its array.
};

/// Merged, with the axis as its inner part and all the other dimensions as its outer.
iteration_space lines_along(std::size_t axis, const sizes& shape, const formula& from,
                            detail::list<const operand> to = {});

inline const detail::derivation& derivation_of(const operand& derived) {
  return *static_cast<const detail::derivation*>(derived.data);
}

}  // namespace kerjit::algorithms
