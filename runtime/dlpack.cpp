#include <kerjit/error.hpp>
#include <kerjit/runtime/dlpack.hpp>

#include <dlpack/dlpack.h>
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "runtime/allocation.hpp"
#include "runtime/queue_state.hpp"

namespace kerjit::detail {
namespace {

DLDataType data_type(tensor_type type) {
  constexpr std::uint8_t boolean_code = 6;  // kDLBool, which DLPack names from 0.8 on.
  constexpr std::array<std::uint8_t, 5> codes{kDLInt, kDLUInt, kDLFloat, kDLBfloat, boolean_code};
  return {codes[static_cast<std::size_t>(type.number)], static_cast<std::uint8_t>(8 * type.element_bytes), 1};
}

struct exported_tensor {
  DLManagedTensor tensor;
  allocation_handle memory;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides;
};

[[noreturn]] void refuse(const std::string& problem) {
  throw error{errc::invalid, "cannot take this DLPack tensor: " + problem};
}

void check_device(DLDevice where, const runtime::device_state& device) {
  const bool is_reachable =
      where.device_type == kDLCUDAHost || where.device_type == kDLCUDAManaged ||
      (device.is_cpu() ? where.device_type == kDLCPU
                       : where.device_type == kDLCUDA && where.device_id == device.limits().ordinal);
  if (!is_reachable) {
    refuse(fmt::format("it is on device {} of DLDeviceType {}, which a queue of {} cannot reach",
                       where.device_id, static_cast<int>(where.device_type), device.limits().name));
  }
}

void check_type(const DLTensor& tensor, tensor_type type) {
  const DLDataType given = tensor.dtype;
  const DLDataType wanted = data_type(type);
  if (given.code != wanted.code || given.bits != wanted.bits || given.lanes != 1) {
    refuse(fmt::format(
        "its type has code {}, {} bits and {} lanes, but the view needs code {}, {} bits and 1 lane",
        given.code, given.bits, given.lanes, wanted.code, wanted.bits));
  }
  if (tensor.ndim < 0 || (type.rank != 0 && std::cmp_not_equal(tensor.ndim, type.rank))) {
    refuse(fmt::format("it has {} dimensions, not {}", tensor.ndim, type.rank));
  }
}

}  // namespace

DLManagedTensor* export_tensor(queue& q, const bytes& memory, tensor_type type, const std::int64_t* extents,
                               const std::int64_t* strides) {
  runtime::queue_state& state = *access::state(q);
  state.flush("export a tensor");
  // The importer's work follows this queue's, or goes on its stream.
  state.flush_home_of(memory.owner);
  runtime::note_uses(state.stream(), std::array{memory.owner});
  const runtime::allocation* const owner = runtime::as_allocation(memory.owner);
  const runtime::device_state& device = owner != nullptr ? owner->device() : state.device();
  DLDevice where{kDLCUDA, device.limits().ordinal};
  if (owner != nullptr && owner->is_pinned()) where = {kDLCUDAHost, 0};
  if (device.is_cpu()) where = {kDLCPU, 0};

  auto* const exported = new exported_tensor{
      {}, allocation_handle{memory.owner}, {extents, extents + type.rank}, {strides, strides + type.rank}};
  exported->tensor = {{memory.data, where, static_cast<int>(type.rank), data_type(type),
                       exported->extents.data(), exported->strides.data(), 0},
                      exported,
                      [](DLManagedTensor* self) { delete static_cast<exported_tensor*>(self->manager_ctx); }};
  return &exported->tensor;
}

bytes import_tensor(queue& q, DLManagedTensor* tensor, tensor_type type, allocation_handle& owner,
                    std::int64_t* extents, std::int64_t* strides) {
  if (tensor == nullptr) refuse("it is null");
  runtime::device_state& device = access::state(q)->device();
  const DLTensor& given = tensor->dl_tensor;
  check_device(given.device, device);
  check_type(given, type);

  const auto rank = static_cast<std::size_t>(given.ndim);
  std::vector<std::int64_t> dense(rank);
  dense_strides(given.shape, dense.data(), rank);
  const std::int64_t* const steps = given.strides != nullptr ? given.strides : dense.data();
  const std::size_t count =
      rank == 0 ? 1 : strided_reach(given.shape, steps, rank, PTRDIFF_MAX / type.element_bytes);
  for (std::size_t d = 0; d < rank && type.rank == 0 && count > 0; ++d) {
    if (given.shape[d] > 1 && steps[d] != dense[d])
      refuse("it is not dense, so it needs from_dlpack<T, Rank>");
  }
  std::copy_n(given.shape, type.rank, extents);
  std::copy_n(steps, type.rank, strides);

  owner = runtime::allocation::borrowed(device, given.device.device_type == kDLCUDAHost, [tensor] {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  });
  owner->set_home(access::state(q)->stream());
  return {owner.erased(), static_cast<std::byte*>(given.data) + given.byte_offset, count * type.element_bytes,
          false};
}

}  // namespace kerjit::detail
