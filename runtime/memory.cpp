// Allocation and the bounds of views.
#include <kerjit/error.hpp>
#include <kerjit/runtime/buffer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "runtime/allocation.hpp"
#include "runtime/queue_state.hpp"

namespace kerjit::detail {
namespace {

allocation_handle allocate_once(runtime::queue_state& q, memory_kind kind, std::size_t size_bytes) {
  if (kind == memory_kind::device) return runtime::allocation::on_device(q.stream(), size_bytes);
  allocation_handle pinned = runtime::allocation::pinned(q.device(), size_bytes);
  pinned->set_home(q.stream());
  return pinned;
}

}  // namespace

void* allocate(queue& q, memory_kind kind, std::size_t count, std::size_t element_bytes,
               allocation_handle& owner) {
  if (count == 0) return nullptr;
  constexpr std::size_t max_bytes = std::size_t{1} << 56U;
  if (count > max_bytes / element_bytes) {
    throw error{errc::memory_allocation, fmt::format("cannot allocate {} elements of {} bytes",
                                                     static_cast<std::int64_t>(count), element_bytes)};
  }
  runtime::queue_state& state = *access::state(q);
  runtime::reclaimer& garbage = state.device().garbage();
  garbage.collect_some();
  try {
    owner = allocate_once(state, kind, count * element_bytes);
  } catch (const error& failure) {
    if (failure.code() != errc::memory_allocation) throw;
    // Buffers that the user has dropped may still be held by a batch, or by work that is running.
    if (!state.is_recording()) state.flush("allocate");
    garbage.drain();
    if (kind == memory_kind::pinned || state.device().is_cpu()) state.device().pinned().release_idle();
    owner = allocate_once(state, kind, count * element_bytes);
  }
  return owner->data();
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
