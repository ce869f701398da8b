#include "runtime/launch/group_size.hpp"

#include <algorithm>
#include <bit>

namespace kerjit::runtime {
namespace {

constexpr std::uint32_t warp = 32;
constexpr std::uint32_t smallest_full_group = 4 * warp;  // One warp for each of a compute unit's schedulers.
constexpr std::uint32_t many_registers = 64;

/// The power of two that covers the extent, up to `limit`.
std::uint32_t covering(std::int64_t extent, std::uint32_t limit) {
  return extent >= limit ? limit : std::min(std::bit_ceil(static_cast<std::uint32_t>(extent)), limit);
}

}  // namespace

std::uint32_t declared_group_limit(const ir::declared_properties& declared,
                                   const backend::device_limits& device) {
  const std::uint32_t items = ir::declared_items(declared);
  return items != 0 ? std::min(items, device.max_work_group_size) : device.max_work_group_size;
}

std::uint32_t preferred_group_size(const loaded_variant& variant, std::uint32_t local_bytes,
                                   const backend::device_limits& device) {
  const std::uint64_t remembered = variant.range_group_size.load(std::memory_order_relaxed);
  if (remembered != 0 && remembered >> 32U == local_bytes) return static_cast<std::uint32_t>(remembered);

  const ir::declared_properties& declared = variant.metadata().declared;
  const std::uint32_t limit = std::min(declared_group_limit(declared, device), variant.max_work_group_size);
  std::uint32_t size = limit;
  if (declared.work_group_size[0] == 0 && !variant.metadata().items_per_thread.empty() &&
      variant.artifact->usage.registers > many_registers) {
    // Few large groups would fit, and a compute unit would idle while each one ends.
    size = std::min(limit, smallest_full_group);
  } else if (declared.work_group_size[0] == 0) {
    const backend::occupancy best = variant.code->best_occupancy(limit, local_bytes);
    const backend::occupancy usual =
        variant.code->best_occupancy(std::min(limit, device.range_work_group_size), local_bytes);
    size = 4 * usual.resident_items >= 3 * best.resident_items ? usual.work_group_size : best.work_group_size;
  }
  variant.range_group_size.store(std::uint64_t{local_bytes} << 32U | size, std::memory_order_relaxed);
  return size;
}

backend::shape shape_group(const backend::extents& threads, std::uint32_t items, const ir::metadata& kernel,
                           const backend::device_limits& device, std::uint32_t row_threads) {
  const ir::declared_properties& declared = kernel.declared;
  if (declared.work_group_size[0] != 0) return declared.work_group_size;

  items = std::min(items, declared_group_limit(declared, device));
  if (items > warp) items -= items % warp;
  std::uint32_t width = items;
  if (!device.has.fixed_local_size) {
    if (backend::product(threads) < std::uint64_t{items} * device.compute_units) {
      items = std::min(items, smallest_full_group);
    }
    // A rectangle shares more of its neighbours' data than a strip, and wastes less at the end of each row.
    width = std::max(row_threads, items / covering(threads[1] * threads[2], items));
  }

  backend::shape shape{1, 1, 1};
  for (std::uint32_t axis = 0; axis < kernel.rank; ++axis) {
    std::uint32_t limit = std::min(items, device.max_work_item_sizes[axis]);
    if (axis == 0) limit = std::min(limit, width);
    if (declared.max_work_group_size[axis] != 0) limit = std::min(limit, declared.max_work_group_size[axis]);
    // Where each shape is a variant, the slowest axis does not follow the range.
    const bool ignores_range = device.has.fixed_local_size && axis + 1 == kernel.rank;
    shape[axis] = ignores_range ? limit : covering(threads[axis], limit);
    items /= shape[axis];
  }
  return shape;
}

}  // namespace kerjit::runtime
