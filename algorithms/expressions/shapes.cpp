// The shapes of reductions, products and gathers.
#include <kerjit/algorithms/derived.hpp>
#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {
namespace {

sizes shape_of_product(const sizes& left, const sizes& right) {
  const auto refuse = [&](std::string_view why) {
    throw error{errc::invalid, fmt::format("matmul cannot multiply the shapes {} and {}: {}", describe(left),
                                           describe(right), why)};
  };
  const std::int64_t depth = right.size() == 1 ? right.back() : right.end()[-2];
  if (left.back() != depth) refuse(fmt::format("their inner extents are {} and {}", left.back(), depth));
  sizes shape;
  for (std::size_t back = std::max(left.size(), right.size()); back > 2; --back) {
    const auto extent_in = [&](const sizes& one) { return back <= one.size() ? one[one.size() - back] : 1; };
    const std::int64_t a = extent_in(left);
    const std::int64_t b = extent_in(right);
    if (a != b && a != 1 && b != 1) refuse("their leading dimensions do not broadcast");
    shape.push_back(a == 1 ? b : a);
  }
  if (left.size() > 1) shape.push_back(left.end()[-2]);
  if (right.size() > 1) shape.push_back(right.back());
  return shape;
}

}  // namespace
}  // namespace kerjit::algorithms

void kerjit::detail::find_shape(derivation& made, along axis) {
  algorithms::sizes shape = algorithms::shape_of(made.first);
  algorithms::product(shape);  // Refuses one that is too large.
  if (made.what == derivation::kind::product) {
    shape = algorithms::shape_of_product(shape, algorithms::shape_of(made.second));
  } else if (!made.has_axis) {
    shape.clear();
  } else {
    made.axis = axis_index(axis.axis, shape.size());
    shape = algorithms::with_indices(
        shape, made.axis,
        made.what == derivation::kind::gather ? algorithms::shape_of(made.second) : algorithms::sizes{1});
  }
  algorithms::product(shape);
  made.result.rank = shape.size();
  std::ranges::copy(shape, made.result.extents.begin());
  dense_strides(shape.data(), made.result.strides.data(), shape.size());
}
