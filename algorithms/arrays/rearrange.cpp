// New layouts for the leaves of an expression that is sliced, transposed or reshaped.
#include <kerjit/algorithms/random_arrays.hpp>
#include <kerjit/algorithms/rearranged.hpp>
#include <kerjit/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "algorithms/machinery/iteration_space.hpp"

namespace kerjit::algorithms {
namespace {

using detail::layout;
using detail::placement;

/// Gives each operand the shape of the whole, which it returns, by strides of 0 where it is broadcast.
sizes spread_to_whole(detail::list<const operand> whole, placement* placed) {
  const sizes shape = shape_of(whole);
  product(shape);  // Refuses one so large that offsets could overflow.
  for (const operand& one : whole) {
    layout& own = placed->own;
    own = {.rank = shape.size(), .first = one.first};
    std::ranges::copy(shape, own.extents.begin());
    std::ranges::copy(array{one, shape.size()}.strides, own.strides.begin());
    if (one.beneath != nullptr) placed->beneath = *one.beneath;
    ++placed;
  }
  return shape;
}

/// Without dimensions of extent 1, and with those joined that one stride can walk.
layout joined(const layout& apart) {
  layout result{.first = apart.first};
  for (std::size_t d = 0; d < apart.rank; ++d) {
    if (apart.extents[d] == 1) continue;
    const bool continues =
        result.rank > 0 && result.strides[result.rank - 1] == apart.strides[d] * apart.extents[d];
    if (!continues) result.extents[result.rank++] = 1;
    result.extents[result.rank - 1] *= apart.extents[d];
    result.strides[result.rank - 1] = apart.strides[d];
  }
  return result;
}

/// Finds strides for `wanted`, unless one of its dimensions would span two of the joined layout's.
bool split(layout whole, layout& wanted) {
  wanted.first = whole.first;
  for (std::size_t d = wanted.rank; d-- > 0;) {
    if (whole.rank > 0 && whole.extents[whole.rank - 1] == 1 && wanted.extents[d] != 1) --whole.rank;
    wanted.strides[d] = whole.rank > 0 ? whole.strides[whole.rank - 1] : 1;
    if (wanted.extents[d] == 1) continue;
    if (whole.extents[whole.rank - 1] % wanted.extents[d] != 0) return false;
    whole.extents[whole.rank - 1] /= wanted.extents[d];
    whole.strides[whole.rank - 1] *= wanted.extents[d];
  }
  return true;
}

/// With the -1, if there is one, replaced.
sizes resolved(const sizes& shape, const sizes& wanted) {
  sizes result = wanted;
  const auto open = std::ranges::find(result, -1);
  if (open != result.end()) *open = 1;
  const bool are_extents = std::ranges::all_of(result, [](std::int64_t extent) { return extent >= 0; });
  const bool is_decided = are_extents && (open == result.end() || product(result) != 0);
  if (is_decided && open != result.end()) *open = product(shape) / product(result);
  if (is_decided && product(result) == product(shape)) return result;
  throw error{errc::invalid,
              fmt::format("an array of shape {}, which has {} elements, cannot be reshaped to {}",
                          describe(shape), product(shape), describe(wanted))};
}

}  // namespace
}  // namespace kerjit::algorithms

namespace kerjit::detail {

void slice_operands(list<const operand> whole, const selector* chosen, placement* placed) {
  algorithms::spread_to_whole(whole, placed);
  for (placement& each : std::span{placed, whole.size}) {
    const layout before = each.own;
    const auto drops = [](const selector& one) { return one.kind == selector::index; };
    each.own.rank -= static_cast<std::size_t>(std::count_if(chosen, chosen + before.rank, drops));
    each.own.first += slice_layout(before.extents.data(), before.strides.data(), before.rank, chosen,
                                   each.own.extents.data(), each.own.strides.data());
  }
}

void transpose_operands(list<const operand> whole, std::int64_t first, std::int64_t second,
                        placement* placed) {
  const std::size_t rank = algorithms::spread_to_whole(whole, placed).size();
  const std::size_t a = axis_index(first, rank);
  const std::size_t b = axis_index(second, rank);
  for (placement& each : std::span{placed, whole.size}) {
    std::swap(each.own.extents[a], each.own.extents[b]);
    std::swap(each.own.strides[a], each.own.strides[b]);
  }
}

void reshape_operands(list<const operand> whole, list<const std::int64_t> extents, placement* placed) {
  const algorithms::sizes shape =
      algorithms::resolved(algorithms::spread_to_whole(whole, placed), {extents.begin(), extents.end()});
  layout dense{.rank = shape.size()};
  std::ranges::copy(shape, dense.extents.begin());
  dense_strides(dense.extents.data(), dense.strides.data(), dense.rank);
  for (placement& each : std::span{placed, whole.size}) {
    if (algorithms::product(shape) == 0) {
      each = {dense, {}};
      continue;
    }
    const layout before = algorithms::joined(each.own);
    each.own = dense;
    if (algorithms::split(before, each.own)) continue;
    each.own = dense;
    each.beneath.push_back(before);
  }
}

void apply_placement(const placement& placed, operand& one) {
  const layout& own = placed.own;
  one.rank = own.rank;
  one.extents = own.extents.data();
  one.strides = own.strides.data();
  one.first = own.first;
  one.beneath = placed.beneath.empty() ? nullptr : &placed.beneath;
  if (one.kind != operand_kind::memory || one.beneath != nullptr) return;
  // Hazards and overlaps are judged by the memory that is still reached.
  one.size = static_cast<std::int64_t>(strided_reach(one.extents, one.strides, one.rank, PTRDIFF_MAX));
  one.first = elements_before(one.extents, one.strides, one.rank);
  if (one.size != 0)
    one.data = static_cast<const std::byte*>(one.data) + ((own.first - one.first) * one.type->size_bytes);
}

void require_strides(const placement& placed) {
  if (placed.beneath.empty()) return;
  const auto extents = std::span{placed.own.extents}.first(placed.own.rank);
  throw error{
      errc::invalid,
      fmt::format("no strides describe this view once it is reshaped to {}, so it can only be read in an "
                  "expression; assign it to an ndarray first",
                  algorithms::describe(algorithms::sizes{extents.begin(), extents.end()}))};
}

std::int64_t count_elements(list<const std::int64_t> extents) {
  const operand shaped{operand_kind::position, nullptr,       nullptr, nullptr, 0,
                       extents.size,           extents.first, nullptr};
  return algorithms::product(algorithms::shape_of(shaped));
}

void broadcast_extents(list<const operand> whole, std::int64_t* extents) {
  std::ranges::copy(algorithms::shape_of(whole), extents);
}

}  // namespace kerjit::detail
