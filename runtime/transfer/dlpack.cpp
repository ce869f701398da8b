#include <kerjit/error.hpp>
#include <kerjit/runtime/dlpack.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/memory/allocation.hpp"
#include "runtime/queue/queue_state.hpp"
#include "runtime/transfer/dlpack_abi.hpp"

namespace kerjit::detail {
namespace {

DLDataType data_type(tensor_type type) {
  // Old headers do not name kDLBool, kDLFloat8_e4m3fn and kDLFloat8_e5m2.
  constexpr std::array<std::uint8_t, 8> codes{kDLInt, kDLUInt, kDLFloat, kDLBfloat, kDLComplex, 6, 10, 12};
  return {codes[static_cast<std::size_t>(type.number)], static_cast<std::uint8_t>(8 * type.element_bytes), 1};
}

/// As NumPy and PyTorch name it.
std::string describe(DLDataType type) {
  constexpr std::array families{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  constexpr std::array small_floats{"float8_e3m4",     "float8_e4m3",     "float8_e4m3b11fnuz",
                                    "float8_e4m3fn",   "float8_e4m3fnuz", "float8_e5m2",
                                    "float8_e5m2fnuz", "float8_e8m0fnu",  "float6_e2m3fn",
                                    "float6_e3m2fn",   "float4_e2m1fn"};
  std::string name = fmt::format("an unknown type of {} bits (code {})", type.bits, type.code);
  if (type.code < families.size()) {
    name = fmt::format("{}{}", families[type.code], type.bits);
  } else if (type.code < families.size() + small_floats.size()) {
    name = small_floats[type.code - families.size()];
  }
  if (name == "bool8") name = "bool";
  return type.lanes == 1 ? name : fmt::format("vectors of {} {}", type.lanes, name);
}

/// The enumeration of an old header cannot hold the newer values.
int kind_of(const DLDevice& where) { return std::bit_cast<std::int32_t>(where.device_type); }

std::string describe(const DLDevice& where) {
  if (kind_of(where) == kDLCPU) return "in ordinary host memory";
  if (kind_of(where) == kDLCUDA) return fmt::format("on cuda:{}", where.device_id);
  return fmt::format("on a device that is neither the CPU nor CUDA's (DLDeviceType {})", kind_of(where));
}

[[noreturn]] void refuse_tensor(const std::string& problem) {
  throw error{errc::invalid, "cannot take this DLPack tensor: " + problem};
}

void check_device(const DLDevice& where, const runtime::device_state& device) {
  const int kind = kind_of(where);
  const backend::dlpack_places& places = device.limits().dlpack;
  const bool is_reachable =
      std::ranges::count(places.shared, kind) != 0 ||
      (kind == places.own && (device.has().host_memory || where.device_id == device.limits().ordinal));
  if (!is_reachable)
    refuse_tensor(
        fmt::format("it is {}, which a queue of {} cannot reach", describe(where), device.limits().name));
}

void check_type(const DLTensor& tensor, tensor_type type) {
  const DLDataType given = tensor.dtype;
  const DLDataType wanted = data_type(type);
  if (given.code != wanted.code || given.bits != wanted.bits || given.lanes != 1)
    refuse_tensor(
        fmt::format("its elements are {}, but the view's are {}", describe(given), describe(wanted)));
  if (tensor.ndim < 0 || (type.rank != 0 && std::cmp_not_equal(tensor.ndim, type.rank))) {
    refuse_tensor(fmt::format("it has {} dimensions, not {}", tensor.ndim, type.rank));
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) refuse_tensor("its shape is null");
}

/// Fills in the extents and strides, and returns the elements that they reach.
std::size_t read_layout(const DLTensor& given, tensor_type type, std::int64_t* extents,
                        std::int64_t* strides) {
  const std::span shape{given.shape, static_cast<std::size_t>(given.ndim)};
  if (shape.empty()) return 1;
  std::vector<std::int64_t> dense(shape.size());
  dense_strides(shape.data(), dense.data(), shape.size());
  std::vector<std::int64_t> steps = dense;
  // A stride that is never stepped along may be anything.
  for (std::size_t d = 0; d < shape.size() && given.strides != nullptr && std::ranges::min(shape) > 0; ++d) {
    if (shape[d] > 1) steps[d] = given.strides[d];
  }
  const std::size_t count =
      strided_reach(shape.data(), steps.data(), shape.size(), PTRDIFF_MAX / type.element_bytes);
  if (type.rank == 0 && steps != dense) refuse_tensor("it is not dense, so it needs from_dlpack<T, Rank>");
  std::copy_n(shape.data(), type.rank, extents);
  std::copy_n(steps.data(), type.rank, strides);
  return count;
}

template <class Managed>
bytes import_managed(queue& q, Managed* tensor, tensor_type type, allocation_handle& owner,
                     std::int64_t* extents, std::int64_t* strides) {
  runtime::device_state& device = access::state(q)->device();
  const DLTensor& given = tensor->dl_tensor;
  check_device(given.device, device);
  check_type(given, type);
  const std::size_t count = read_layout(given, type, extents, strides);
  if (count > 0 && given.data == nullptr) refuse_tensor("it has elements, but its data is null");
  if (given.byte_offset > PTRDIFF_MAX) refuse_tensor("its byte_offset is negative");
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(given.data) + given.byte_offset;
  const std::size_t alignment = type.element_bytes / (type.number == number_kind::complex ? 2 : 1);
  if (count > 0 && first % alignment != 0) {
    refuse_tensor(fmt::format(
        "it is misaligned: its data and byte_offset add up to {:#x}, and {} needs a multiple of {}", first,
        describe(given.dtype), alignment));
  }

  const std::size_t size_bytes = count * type.element_bytes;
  const std::size_t before_bytes = elements_before(extents, strides, type.rank) * type.element_bytes;
  if (before_bytes != 0 && before_bytes >= first)
    refuse_tensor("its negative strides reach below the start of memory");
  access::state(q)->make_room(size_bytes);
  device.garbage().collect_some();
  owner = runtime::allocation::borrowed(device, kind_of(given.device) == kDLCUDAHost, size_bytes, [tensor] {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  });
  owner->set_home(access::state(q)->stream());
  return {owner.erased(),
          count > 0 ? static_cast<std::byte*>(given.data) + given.byte_offset - before_bytes : nullptr,
          size_bytes, false};
}

/// Puts the queue's work where the importer will find it, and gives the memory's device.
DLDevice hand_over(runtime::queue_state& queue, counted* memory) {
  queue.flush("export a tensor");
  note_address_taken(memory);
  queue.announce(std::array{memory}, std::array{runtime::memory_use{.writes = true}});
  runtime::ordered_stream& stream = queue.stream();
  runtime::note_uses(stream, std::array{memory});
  const runtime::allocation* const owner = runtime::as_allocation(memory);
  const runtime::device_resources& device = owner != nullptr ? owner->device() : stream.device();
  if (!device.has().host_memory && (owner == nullptr || !owner->is_pinned()))
    return {static_cast<DLDeviceType>(device.limits().dlpack.own), device.limits().ordinal};
  // The host's code has no stream to put after this one.
  if (!stream.is_captured()) stream.wait();
  return {static_cast<DLDeviceType>(device.limits().dlpack.pinned), 0};
}

template <class Managed>
Managed* export_managed(queue& q, const exported_array& array) {
  struct holder {
    Managed tensor;
    allocation_handle memory;
    std::vector<std::int64_t> extents;
    std::vector<std::int64_t> strides;
  };
  const DLDevice where = hand_over(*access::state(q), array.memory.owner);
  const std::size_t rank = array.type.rank;
  auto* const held = new holder{{},
                                allocation_handle{array.memory.owner},
                                {array.extents, array.extents + rank},
                                {array.strides, array.strides + rank}};
  const std::size_t before_bytes =
      elements_before(array.extents, array.strides, rank) * array.type.element_bytes;
  held->tensor.dl_tensor = {
      array.memory.size > 0 ? static_cast<std::byte*>(array.memory.data) + before_bytes : nullptr,
      where,
      static_cast<int>(rank),
      data_type(array.type),
      held->extents.data(),
      held->strides.data(),
      0};
  held->tensor.manager_ctx = held;
  held->tensor.deleter = [](Managed* self) { delete static_cast<holder*>(self->manager_ctx); };
  return &held->tensor;
}

}  // namespace

DLManagedTensor* export_tensor(queue& q, const exported_array& array) {
  if (array.memory.owner != nullptr && runtime::as_allocation(array.memory.owner)->is_read_only()) {
    throw error{errc::invalid,
                "this view came from a read-only DLPack tensor, and a DLManagedTensor cannot say so: use "
                "to_dlpack_versioned"};
  }
  return export_managed<DLManagedTensor>(q, array);
}

DLManagedTensorVersioned* export_versioned_tensor(queue& q, const exported_array& array) {
  auto* const tensor = export_managed<DLManagedTensorVersioned>(q, array);
  tensor->version = runtime::dlpack_version;
  tensor->flags = array.type.is_const ? runtime::dlpack_read_only : 0;
  return tensor;
}

bytes import_tensor(queue& q, any_tensor tensor, tensor_type type, allocation_handle& owner,
                    std::int64_t* extents, std::int64_t* strides) {
  if (tensor.unversioned != nullptr)
    return import_managed(q, tensor.unversioned, type, owner, extents, strides);
  if (tensor.versioned == nullptr) refuse_tensor("it is null");
  if (const auto [major, minor] = tensor.versioned->version; major != runtime::dlpack_version.major) {
    refuse_tensor(fmt::format("it is of DLPack {}.{}, and kerjit reads version {}", major, minor,
                              runtime::dlpack_version.major));
  }
  const bool is_read_only = (tensor.versioned->flags & runtime::dlpack_read_only) != 0;
  if (is_read_only && !type.is_const) refuse_tensor("it is read-only, so it needs from_dlpack<const T>");
  const bytes memory = import_managed(q, tensor.versioned, type, owner, extents, strides);
  if (is_read_only) owner->keep_read_only();
  return memory;
}

}  // namespace kerjit::detail
