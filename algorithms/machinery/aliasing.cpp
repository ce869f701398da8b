#include "algorithms/machinery/aliasing.hpp"

#include <kerjit/algorithms/assign.hpp>
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <algorithm>
#include <cstdlib>

#include "dsl/ir/byte_range.hpp"

namespace kerjit::algorithms {
namespace {

/// How far the array reaches once its addresses are taken modulo `period_bytes`.
std::int64_t reach_within(const array& one, const sizes& extents, std::int64_t period_bytes) {
  std::int64_t reach_bytes = one.element_bytes();
  for (std::size_t d = 0; d < extents.size(); ++d) {
    const std::int64_t step_bytes = std::abs(one.strides[d]) * one.element_bytes();
    if (step_bytes % period_bytes != 0) reach_bytes += (extents[d] - 1) * step_bytes;
  }
  return reach_bytes;
}

/// Tells apart arrays that interleave, such as a matrix's left and right halves, or its odd and even rows.
bool may_overlap(const array& a, const array& b, const sizes& extents) {
  if (!ranges_meet(a.given, b.given)) return false;
  if (!a.is_direct() || !b.is_direct()) return true;
  const std::int64_t distance =
      static_cast<const std::byte*>(b.given.data) - static_cast<const std::byte*>(a.given.data);
  for (const array* const either : {&a, &b}) {
    for (const std::int64_t stride : either->strides) {
      const std::int64_t period = std::abs(stride) * either->element_bytes();
      if (period == 0) continue;
      const std::int64_t phase = ((distance % period) + period) % period;
      if (reach_within(a, extents, period) <= phase && phase + reach_within(b, extents, period) <= period)
        return false;
    }
  }
  return true;
}

/// Whether each stride steps over all that the smaller ones reach.
bool has_distinct_elements(const array& one, const sizes& extents) {
  const auto step = [&](std::size_t d) { return std::abs(one.strides[d]); };
  for (std::size_t d = 0; d < extents.size(); ++d) {
    std::int64_t reach = 1;
    for (std::size_t other = 0; other < extents.size(); ++other) {
      if (other != d && step(other) <= step(d)) reach += (extents[other] - 1) * step(other);
    }
    if (extents[d] > 1 && step(d) < reach) return false;
  }
  return true;
}

void replace_by_copy(queue& q, array& original, const sizes& extents) {
  sizes shape = extents;
  for (std::size_t d = 0; d < shape.size(); ++d) shape[d] = original.strides[d] == 0 ? 1 : shape[d];
  operand from = original.given;
  from.rank = shape.size();
  from.extents = shape.data();
  from.strides = original.strides.data();

  operand copy{from.kind, from.type, nullptr, nullptr, product(shape), 1, nullptr, nullptr};
  copy.data = detail::allocate(q, detail::memory_kind::device, static_cast<std::size_t>(copy.size),
                               copy.type->size_bytes, original.copy);
  copy.owner = original.copy.erased();
  sizes strides;
  const operand to = reshaped(copy, shape, strides);
  copy_array(q, to, from);

  original.given = copy;
  for (std::size_t d = 0; d < shape.size(); ++d) original.strides[d] = shape[d] == 1 ? 0 : strides[d];
}

template <class Test>
void copy_sources_if(queue& q, iteration_space& arrays, Test is_endangered) {
  for (array& each : arrays.arrays) {
    if (each.is_memory() && !each.is_written && is_endangered(each)) replace_by_copy(q, each, arrays.extents);
  }
}

}  // namespace

bool ranges_meet(const operand& a, const operand& b) {
  const auto range_of = [](const operand& one) {
    return ir::byte_range::of(one.data, one.size * one.type->size_bytes);
  };
  return range_of(a).meets(range_of(b));
}

bool meets_any(const operand& source, detail::list<const operand> destinations) {
  return source.kind == operand_kind::memory &&
         std::ranges::any_of(destinations, [&](const operand& each) { return ranges_meet(source, each); });
}

formula copy_of(const operand& one) {
  const auto itself = [](const void* /*expression*/, const detail::snapshot* elements) { return *elements; };
  return {{&one, 1}, itself, nullptr, false, one.type->serial, true};
}

void copy_array(queue& q, const operand& to, const operand& from) {
  detail::assign_arrays(q, {&to, 1}, copy_of(from));
}

void check_destinations(const iteration_space& arrays) {
  for (auto one = arrays.arrays.begin(); one != arrays.arrays.end() && one->is_written; ++one) {
    const auto number = one - arrays.arrays.begin() + 1;
    if (!has_distinct_elements(*one, arrays.extents)) {
      throw error{errc::invalid, "destination " + std::to_string(number) +
                                     " has strides that may put several of its elements in one place"};
    }
    for (auto earlier = arrays.arrays.begin(); earlier != one; ++earlier) {
      if (may_overlap(*earlier, *one, arrays.extents))
        throw error{errc::invalid, "destination " + std::to_string(number) + " overlaps an earlier one"};
    }
  }
}

void protect_sources(queue& q, iteration_space& arrays) {
  copy_sources_if(q, arrays, [&](const array& read) {
    return std::ranges::any_of(arrays.arrays, [&](const array& other) {
      return other.is_written && may_overlap(other, read, arrays.extents);
    });
  });
}

void protect_sources(queue& q, iteration_space& arrays, const operand& destination) {
  if (product(arrays.extents) == 0) return;
  copy_sources_if(q, arrays, [&](const array& read) { return ranges_meet(read.given, destination); });
}

}  // namespace kerjit::algorithms
