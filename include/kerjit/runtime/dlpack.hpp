// Sharing memory with other libraries through DLPack, without copying. On a GPU, order the other library's
// work and that of `q` by a shared stream or an event. Other queues follow `q` on their first use.
#pragma once

#include <kerjit/dsl/scalar.hpp>
#include <kerjit/runtime/queue.hpp>
#include <kerjit/runtime/view.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace kerjit {
namespace detail {

enum class number_kind : std::uint8_t {
  signed_integer,
  unsigned_integer,
  floating,
  bfloat,
  complex,
  boolean,
  e4m3,
  e5m2
};

struct tensor_type {
  number_kind number;
  std::size_t element_bytes;
  std::size_t rank;  ///< On import, 0 takes a dense tensor of any rank.
  bool is_const;
};

template <class Element, class T = std::remove_const_t<Element>>
constexpr tensor_type tensor_type_of(std::size_t rank) {
  static_assert(std::is_integral_v<T> || any_float<T> || is_complex<T>,
                "kerjit: DLPack describes only arrays of numbers");
  number_kind number = std::is_signed_v<T> ? number_kind::signed_integer : number_kind::unsigned_integer;
  if (any_float<T>) number = std::is_same_v<T, bfloat16> ? number_kind::bfloat : number_kind::floating;
  if (std::is_same_v<T, float8_e4m3>) number = number_kind::e4m3;
  if (std::is_same_v<T, float8_e5m2>) number = number_kind::e5m2;
  if (is_complex<T>) number = number_kind::complex;
  if (std::is_same_v<T, bool>) number = number_kind::boolean;
  return {number, sizeof(T), rank, std::is_const_v<Element>};
}

/// Borrows from a strided_view.
struct exported_array {
  template <class T, std::size_t Rank>
  explicit exported_array(const strided_view<T, Rank>& array)
      : memory{bytes_of(array.elements())},
        type{tensor_type_of<T>(Rank)},
        extents{array.extents().data()},
        strides{array.strides().data()} {}

  bytes memory;
  tensor_type type;
  const std::int64_t* extents;
  const std::int64_t* strides;
};

DLManagedTensor* export_tensor(queue& q, const exported_array& array);
DLManagedTensorVersioned* export_versioned_tensor(queue& q, const exported_array& array);

/// A pointer to either of DLPack's managed tensors.
struct any_tensor {
  any_tensor(DLManagedTensor* tensor) : unversioned{tensor} {}
  any_tensor(DLManagedTensorVersioned* tensor) : versioned{tensor} {}
  any_tensor(std::nullptr_t) {}

  DLManagedTensor* unversioned = nullptr;
  DLManagedTensorVersioned* versioned = nullptr;
};

/// Sets `owner`, and `type.rank` extents and strides.
bytes import_tensor(queue& q, any_tensor tensor, tensor_type type, allocation_handle& owner,
                    std::int64_t* extents, std::int64_t* strides);

template <class T>
view<T> import_view(queue& q, any_tensor tensor, std::size_t rank, std::int64_t* extents,
                    std::int64_t* strides) {
  allocation_handle owner;
  const bytes memory = import_tensor(q, tensor, tensor_type_of<T>(rank), owner, extents, strides);
  return access::make<view<T>>(std::move(owner), static_cast<T*>(memory.data), memory.size / sizeof(T));
}

}  // namespace detail

/// The tensor keeps the memory alive until its deleter is called. For the CPU's memory and for a
/// pinned_buffer, which the host reads, this first waits for the queue, and throws as `queue::wait` does.
template <class T, std::size_t Rank>
DLManagedTensor* to_dlpack(queue& q, const strided_view<T, Rank>& array) {
  return detail::export_tensor(q, detail::exported_array{array});
}

template <class T>
DLManagedTensor* to_dlpack(queue& q, const view<T>& array) {
  return to_dlpack(q, strided_view<T, 1>{array, array.size()});
}

/// Likewise, in the form of DLPack 1. A view of const elements is marked read-only.
template <class T, std::size_t Rank>
DLManagedTensorVersioned* to_dlpack_versioned(queue& q, const strided_view<T, Rank>& array) {
  return detail::export_versioned_tensor(q, detail::exported_array{array});
}

template <class T>
DLManagedTensorVersioned* to_dlpack_versioned(queue& q, const view<T>& array) {
  return to_dlpack_versioned(q, strided_view<T, 1>{array, array.size()});
}

/// Takes over a dense DLManagedTensor or DLManagedTensorVersioned of any rank. Its deleter is called after
/// the last view and the work that uses it. Throws errc::invalid, and leaves it to the caller, if its
/// version, device, type or layout does not fit, or if it is read-only and T is not const.
template <class T>
view<T> from_dlpack(queue& q, detail::any_tensor tensor) {
  return detail::import_view<T>(q, tensor, 0, nullptr, nullptr);
}

/// Likewise for a tensor of this rank, with any strides, negative ones too.
template <class T, std::size_t Rank>
strided_view<T, Rank> from_dlpack(queue& q, detail::any_tensor tensor) {
  std::array<std::int64_t, Rank> extents{};
  std::array<std::int64_t, Rank> strides{};
  const view<T> memory = detail::import_view<T>(q, tensor, Rank, extents.data(), strides.data());
  return {memory, extents, strides};
}

}  // namespace kerjit
