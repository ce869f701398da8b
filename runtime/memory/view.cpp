// The bounds of views and ranges.
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>
#include <kerjit/runtime/view.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "dsl/ir/reach.hpp"

namespace kerjit::detail {
namespace {

std::uint64_t magnitude(std::int64_t n) {
  return n < 0 ? 0 - static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n);
}

std::int64_t count_selected(const selector& chosen, std::size_t dimension, std::int64_t extent) {
  const auto [kind, first, end, step] = chosen;
  if (kind == selector::whole) return extent;
  const auto refusal = [&](std::string_view problem) {
    const std::string given =
        chosen.kind == selector::index
            ? fmt::format("the index {}", chosen.first)
            : fmt::format("between{{{}, {}, {}}}", chosen.first, chosen.end, chosen.step);
    return error{errc::invalid, fmt::format("cannot slice dimension {}, of extent {}: {} {}", dimension,
                                            extent, given, problem)};
  };
  if (step == 0) throw refusal("has a step of 0");
  std::uint64_t steps = 0;
  if (kind == selector::part) {
    if (step > 0 ? end <= first : first <= end) return 0;
    const auto [low, high] = std::minmax(first, end);
    steps = (static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low) - 1) / magnitude(step);
  }
  if (first < 0 || first >= extent ||
      steps * magnitude(step) > magnitude(step > 0 ? extent - 1 - first : first))
    throw refusal("reaches outside it");
  return static_cast<std::int64_t>(steps) + 1;
}

}  // namespace

void refuse_range_size() { throw error{errc::nd_range, "the size of this range does not fit in 64 bits"}; }

void refuse_count(std::size_t count, std::size_t element_bytes) {
  throw error{errc::invalid, fmt::format("a view cannot have {} elements of {} bytes",
                                         static_cast<std::int64_t>(count), element_bytes)};
}

void check_subspan(std::size_t offset, std::size_t count, std::size_t size) {
  if (offset > size || count > size - offset) {
    throw error{errc::invalid,
                fmt::format("subspan({}, {}) reaches past the {} elements of its view", offset, count, size)};
  }
}

std::size_t strided_reach(const std::int64_t* extents, const std::int64_t* strides, std::size_t rank,
                          std::size_t size) {
  const std::span sizes{extents, rank};
  const std::span steps{strides, rank};
  const auto refusal = [&](std::string_view problem) {
    return error{errc::invalid, fmt::format("the extents {{{}}} and strides {{{}}} {}",
                                            fmt::join(sizes, ", "), fmt::join(steps, ", "), problem)};
  };
  if (std::ranges::any_of(sizes, [](std::int64_t extent) { return extent < 0; }))
    throw refusal("do not fit: an extent must not be negative");
  if (std::ranges::count(sizes, 0) != 0) return 0;
  std::size_t reach = 1;
  bool overflows = false;
  for (std::size_t d = 0; d < rank; ++d) {
    std::size_t step = 0;
    overflows |= __builtin_mul_overflow(sizes[d] - 1, magnitude(steps[d]), &step);
    overflows |= __builtin_add_overflow(reach, step, &reach);
  }
  if (overflows || reach > size) throw refusal(fmt::format("reach past the {} elements of their view", size));
  return reach;
}

std::int64_t elements_before(const std::int64_t* extents, const std::int64_t* strides, std::size_t rank) {
  if (std::count(extents, extents + rank, 0) != 0) return 0;
  std::int64_t before = 0;
  for (std::size_t d = 0; d < rank; ++d) before -= (extents[d] - 1) * std::min<std::int64_t>(strides[d], 0);
  return before;
}

std::size_t element_count(const std::int64_t* extents, std::size_t rank) {
  const std::span sizes{extents, rank};
  const auto refusal = [&](std::string_view problem) {
    return error{errc::invalid, fmt::format("the extents {{{}}} {}", fmt::join(sizes, ", "), problem)};
  };
  std::int64_t count = std::ranges::count(sizes, 0) == 0 ? 1 : 0;
  for (const std::int64_t extent : sizes) {
    if (extent < 0) throw refusal("must not be negative");
    if (__builtin_mul_overflow(count, extent, &count)) throw refusal("have more elements than any memory");
  }
  return static_cast<std::size_t>(count);
}

void check_element_count(const std::int64_t* extents, std::size_t rank, std::size_t given) {
  const std::size_t count = element_count(extents, rank);
  if (count == given) return;
  throw error{errc::invalid,
              fmt::format("an array with the extents {{{}}} has {} elements, but {} were given",
                          fmt::join(extents, extents + rank, ", "), count, given)};
}

bool strided_bytes::is_dense() const {
  std::int64_t stride = 1;
  for (std::size_t d = rank; count != 0 && d-- > 0; stride *= extents[d]) {
    if (extents[d] != 1 && strides[d] != stride) return false;
  }
  return true;
}

std::int64_t slice_layout(const std::int64_t* extents, const std::int64_t* strides, std::size_t rank,
                          const selector* chosen, std::int64_t* new_extents, std::int64_t* new_strides) {
  // The strides of an array without elements may be anything, so they must not be multiplied.
  const bool was_empty = std::count(extents, extents + rank, 0) != 0;
  bool is_empty = false;
  std::int64_t moved = 0;
  for (std::size_t d = 0; d < rank; ++d) {
    const std::int64_t count = count_selected(chosen[d], d, extents[d]);
    is_empty |= count == 0;
    if (count > 0 && !was_empty) moved += chosen[d].first * strides[d];
    if (chosen[d].kind == selector::index) continue;
    *new_extents++ = count;
    *new_strides++ = count > 1 && !was_empty ? strides[d] * chosen[d].step : strides[d];
  }
  return is_empty ? 0 : moved;
}

ir::span_argument starting_at(ir::span_argument memory, std::int64_t first, std::uint32_t element_bytes) {
  const auto whole =
      ir::byte_range::of(memory.address, static_cast<std::uint64_t>(memory.size) * element_bytes);
  ir::span_argument moved{memory.address + (static_cast<std::uint64_t>(first) * element_bytes),
                          memory.size - first};
  moved = ir::with_reach(moved, element_bytes, whole);
  // Where the two fields are too short, nothing may take the elements from the address on for all of them.
  if (moved.size >= ir::least_unknown_reach) moved.size = ir::span_argument::unknown_size;
  return moved;
}

void dense_strides(const std::int64_t* extents, std::int64_t* strides, std::size_t rank) {
  std::int64_t stride = 1;
  while (rank-- > 0) {
    strides[rank] = stride;
    // Extents this large fail in `strided_reach`.
    if (__builtin_mul_overflow(stride, extents[rank], &stride)) stride = INT64_MAX;
  }
}

}  // namespace kerjit::detail
