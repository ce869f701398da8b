// Sharing memory with other libraries through DLPack. Neither direction copies or waits: order the other
// library's work and that of `q` by a shared stream or an event. Other queues follow `q` on their first use.
#pragma once

#include <kerjit/dsl/half.hpp>
#include <kerjit/runtime/queue.hpp>
#include <kerjit/runtime/view.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

struct DLManagedTensor;

namespace kerjit {
namespace detail {

enum class number_kind : std::uint8_t { signed_integer, unsigned_integer, floating, bfloat, boolean };

struct tensor_type {
  number_kind number;
  std::size_t element_bytes;
  std::size_t rank;  ///< On import, 0 takes a dense tensor of any rank.
};

template <class Element, class T = std::remove_const_t<Element>>
constexpr tensor_type tensor_type_of(std::size_t rank) {
  static_assert(std::is_integral_v<T> || real<T>, "kerjit: DLPack describes only arrays of numbers");
  if (std::is_same_v<T, bool>) return {number_kind::boolean, sizeof(T), rank};
  if (std::is_same_v<T, bfloat16>) return {number_kind::bfloat, sizeof(T), rank};
  if (real<T>) return {number_kind::floating, sizeof(T), rank};
  return {std::is_signed_v<T> ? number_kind::signed_integer : number_kind::unsigned_integer, sizeof(T), rank};
}

DLManagedTensor* export_tensor(queue& q, const bytes& memory, tensor_type type, const std::int64_t* extents,
                               const std::int64_t* strides);

/// Sets `owner`, and `type.rank` extents and strides.
bytes import_tensor(queue& q, DLManagedTensor* tensor, tensor_type type, allocation_handle& owner,
                    std::int64_t* extents, std::int64_t* strides);

template <class T>
view<T> import_view(queue& q, DLManagedTensor* tensor, std::size_t rank, std::int64_t* extents,
                    std::int64_t* strides) {
  allocation_handle owner;
  const bytes memory = import_tensor(q, tensor, tensor_type_of<T>(rank), owner, extents, strides);
  return access::make<view<T>>(std::move(owner), static_cast<T*>(memory.data), memory.size / sizeof(T));
}

}  // namespace detail

/// The tensor keeps the memory alive until its deleter is called.
template <class T, std::size_t Rank>
DLManagedTensor* to_dlpack(queue& q, const strided_view<T, Rank>& array) {
  return detail::export_tensor(q, detail::bytes_of(array.elements()), detail::tensor_type_of<T>(Rank),
                               array.extents().data(), array.strides().data());
}

template <class T>
DLManagedTensor* to_dlpack(queue& q, const view<T>& array) {
  return to_dlpack(q, strided_view<T, 1>{array, array.size()});
}

/// Takes over a dense tensor of any rank. Its deleter is called after the last view and the work that uses
/// it. Throws errc::invalid, and leaves it to the caller, if its device, type or layout does not fit.
template <class T>
view<T> from_dlpack(queue& q, DLManagedTensor* tensor) {
  return detail::import_view<T>(q, tensor, 0, nullptr, nullptr);
}

/// Likewise for a tensor of this rank, with any strides that are not negative.
template <class T, std::size_t Rank>
strided_view<T, Rank> from_dlpack(queue& q, DLManagedTensor* tensor) {
  std::array<std::int64_t, Rank> extents{};
  std::array<std::int64_t, Rank> strides{};
  const view<T> memory = detail::import_view<T>(q, tensor, Rank, extents.data(), strides.data());
  return {memory, extents, strides};
}

}  // namespace kerjit
