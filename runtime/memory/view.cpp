// The bounds of views and ranges.
#include <kerjit/error.hpp>
#include <kerjit/runtime/view.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace kerjit::detail {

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
  if (std::ranges::min(sizes) < 0 || std::ranges::min(steps) < 0) throw refusal("must not be negative");
  if (std::ranges::min(sizes) == 0) return 0;
  std::size_t reach = 1;
  for (std::size_t d = 0; d < rank; ++d) {
    std::size_t step = 0;
    if (__builtin_mul_overflow(sizes[d] - 1, steps[d], &step) ||
        __builtin_add_overflow(reach, step, &reach) || reach > size) {
      throw refusal(fmt::format("reach past the {} elements of their view", size));
    }
  }
  return reach;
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
