#include "algorithms/machinery/iteration_space.hpp"

#include <kerjit/algorithms/terms.hpp>
#include <kerjit/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace kerjit::algorithms {
namespace {

constexpr std::int64_t max_elements = std::int64_t{1} << 60;

std::int64_t extent_of(const operand& one, std::size_t d) {
  return one.extents == nullptr ? one.size : one.extents[d];
}

bool are_compatible(const operand& a, const operand& b) {
  for (std::size_t back = 1; back <= std::min(a.rank, b.rank); ++back) {
    const std::int64_t x = extent_of(a, a.rank - back);
    const std::int64_t y = extent_of(b, b.rank - back);
    if (x != y && x != 1 && y != 1) return false;
  }
  return true;
}

[[noreturn]] void refuse_shapes(detail::list<const operand> whole, const operand& later) {
  const operand* earlier = whole.begin();
  while (are_compatible(*earlier, later)) ++earlier;
  throw error{errc::invalid,
              fmt::format("an expression has arrays of shapes {} and {}, which do not broadcast",
                          describe(shape_of(*earlier)), describe(shape_of(later)))};
}

}  // namespace

sizes shape_of(const operand& one) {
  sizes shape;
  for (std::size_t d = 0; d < one.rank; ++d) shape.push_back(extent_of(one, d));
  if (one.rank > 0 && std::ranges::min(shape) < 0)
    throw error{errc::invalid, "an array cannot have the shape " + describe(shape)};
  return shape;
}

sizes shape_of(const detail::layout& dense) {
  return {dense.extents.begin(), dense.extents.begin() + dense.rank};
}

sizes shape_of(detail::list<const operand> whole) {
  sizes shape;
  for (const operand& one : whole) {
    if (one.rank == 0) continue;
    const sizes own = shape_of(one);
    if (one.rank > shape.size()) shape.insert(shape.begin(), one.rank - shape.size(), 1);
    for (std::size_t d = 0; d < one.rank; ++d) {
      std::int64_t& extent = shape[shape.size() - one.rank + d];
      if (extent == 1) extent = own[d];
      if (extent != own[d] && own[d] != 1) refuse_shapes(whole, one);
    }
  }
  return shape;
}

std::int64_t product(const sizes& shape) {
  std::int64_t bound = 1;
  bool is_empty = false;
  for (const std::int64_t extent : shape) {
    is_empty |= extent == 0;
    if (__builtin_mul_overflow(bound, std::max<std::int64_t>(extent, 1), &bound) || bound > max_elements)
      throw error{errc::invalid, fmt::format("the shape {} has more than 2^60 elements", describe(shape))};
  }
  return is_empty ? 0 : bound;
}

bool broadcasts(const sizes& given, const sizes& shape) {
  for (std::size_t back = 1; back <= given.size(); ++back) {
    const std::int64_t extent = given[given.size() - back];
    if (extent != 1 && (back > shape.size() || extent != shape[shape.size() - back])) return false;
  }
  return true;
}

sizes with_indices(sizes shape, std::size_t axis, const sizes& indices) {
  if (shape.size() - 1 + indices.size() > detail::max_array_rank) {
    throw error{errc::invalid, fmt::format("the shape {} with indices of shape {} has more than 8 dimensions",
                                           describe(shape), describe(indices))};
  }
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  return shape;
}

std::string describe(const sizes& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

operand reshaped(operand flat, const sizes& shape, sizes& strides) {
  strides.resize(shape.size());
  detail::dense_strides(shape.data(), strides.data(), shape.size());
  flat.rank = shape.size();
  flat.extents = shape.data();
  flat.strides = strides.data();
  return flat;
}

array::array(const operand& one, std::size_t rank) : given{one} {
  // Sizing it would call memset, which takes longer.
  for (std::size_t d = 0; d < rank; ++d) strides.push_back(0);
  for (std::size_t back = 1; back <= std::min(one.rank, rank); ++back) {
    const std::size_t d = one.rank - back;
    if (extent_of(one, d) != 1) strides[rank - back] = one.strides == nullptr ? 1 : one.strides[d];
  }
}

bool are_same(const array& a, const array& b) {
  if (a.is_derived()) return b.is_derived() && a.given.data == b.given.data;
  return a.address() == b.address() && a.is_memory() && b.is_memory() && a.given.type == b.given.type &&
         a.strides == b.strides && a.is_direct() && b.is_direct();
}

iteration_space::iteration_space(const sizes& shape, const formula& from, detail::list<const operand> to)
    : extents{shape}, parts(shape.size(), inner) {
  // In place: on a warm call, copying an array costs as much as all else that is done with it.
  for (const operand& one : to) arrays.emplace_back(one, rank()).is_written = true;
  for (const operand& one : from.operands) {
    const array& next = arrays.emplace_back(one, rank());
    const auto known = std::ranges::find_if(
        arrays, [&](const array& each) { return &each == &next || are_same(each, next); });
    inputs.push_back(static_cast<std::uint8_t>(known - arrays.begin()));
    if (next.is_derived()) std::ranges::fill(arrays.back().strides, 0);
    if (&*known != &next) arrays.pop_back();
    arrays[inputs.back()].is_read = true;
  }
}

std::int64_t iteration_space::count(part which) const {
  std::int64_t items = 1;
  for (std::size_t d = 0; d < rank(); ++d) items *= parts[d] == which ? extents[d] : 1;
  return items;
}

std::size_t iteration_space::fastest(part which) const {
  for (std::size_t d = rank(); d-- > 0;) {
    if (parts[d] == which) return d;
  }
  return rank();
}

std::int64_t iteration_space::read_bytes() const {
  std::int64_t total = 0;
  for (const array& each : arrays) total += each.is_read && each.is_memory() ? each.element_bytes() : 0;
  return total;
}

const array* iteration_space::largest() const {
  const array* found = nullptr;
  for (const array& each : arrays) {
    if (each.is_memory() && (found == nullptr || each.given.size > found->given.size)) found = &each;
  }
  return found;
}

void iteration_space::follow(const array& model) {
  for (std::size_t d = 0; d < rank(); ++d) {
    if (model.strides[d] >= 0 || extents[d] == 0) continue;
    for (array& each : arrays) {
      each.given.first += (extents[d] - 1) * each.strides[d];
      each.strides[d] = -each.strides[d];
    }
  }
  // A dimension that the model repeats along goes outside.
  const auto weight = [&](std::size_t d) { return static_cast<std::uint64_t>(model.strides[d]) - 1; };
  for (std::size_t next = 1; next < rank(); ++next) {
    for (std::size_t d = next; d > 0 && weight(d - 1) < weight(d); --d) {
      std::swap(extents[d - 1], extents[d]);
      std::swap(parts[d - 1], parts[d]);
      for (array& each : arrays) std::swap(each.strides[d - 1], each.strides[d]);
    }
  }
}

void iteration_space::for_each_slice(std::size_t fixed,
                                     const std::function<void(const iteration_space&)>& visit) const {
  if (fixed == 0) return visit(*this);
  const std::size_t d = fixed - 1;
  iteration_space slice = *this;
  slice.extents[d] = 1;
  for (std::int64_t i = 0; i < extents[d]; ++i) {
    slice.for_each_slice(d, visit);
    for (array& each : slice.arrays) each.given.first += each.strides[d];
  }
}

void iteration_space::insert(std::size_t d, std::int64_t extent, part which) {
  extents.insert(extents.begin() + d, extent);
  parts.insert(parts.begin() + d, which);
  for (array& each : arrays) each.strides.insert(each.strides.begin() + d, 0);
}

void iteration_space::move_to_end(std::size_t d) {
  const auto move = [&](auto& each) { std::rotate(each.begin() + d, each.begin() + d + 1, each.end()); };
  move(extents);
  move(parts);
  for (array& each : arrays) move(each.strides);
}

void iteration_space::divide(std::size_t first, std::size_t end) {
  for (std::size_t d = 0; d < rank(); ++d) parts[d] = d < first ? outer : d < end ? middle : inner;
}

void iteration_space::merge() {
  std::size_t kept = 0;
  for (std::size_t d = 0; d < rank(); ++d) {
    if (extents[d] == 1) continue;
    const auto continues = [&](const array& each) {
      return each.strides[kept - 1] == each.strides[d] * extents[d];
    };
    const bool joins = kept > 0 && parts[kept - 1] == parts[d] && std::ranges::all_of(arrays, continues);
    const std::size_t to = joins ? kept - 1 : kept++;
    extents[to] = joins ? extents[to] * extents[d] : extents[d];
    parts[to] = parts[d];
    for (array& each : arrays) each.strides[to] = each.strides[d];
  }
  extents.resize(kept);
  parts.resize(kept);
  for (array& each : arrays) each.strides.resize(kept);
}

iteration_space lines_along(std::size_t axis, const sizes& shape, const formula& from,
                            detail::list<const operand> to) {
  iteration_space lines{shape, from, to};
  lines.move_to_end(axis);
  lines.divide(shape.size() - 1, shape.size() - 1);
  lines.merge();
  return lines;
}

}  // namespace kerjit::algorithms
