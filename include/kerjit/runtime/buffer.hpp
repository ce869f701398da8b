// Views that allocate their memory.
#pragma once

#include <kerjit/runtime/queue.hpp>
#include <kerjit/runtime/view.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace kerjit {
namespace detail {

enum class memory_kind : bool { device, pinned };

/// Sets `owner` and returns the address. Throws errc::memory_allocation.
void* allocate(queue& q, memory_kind kind, std::size_t count, std::size_t element_bytes,
               allocation_handle& owner);

/// Throws errc::invalid unless an array with these extents has so many elements.
void check_element_count(const std::int64_t* extents, std::size_t rank, std::size_t given);

template <class T>
view<T> allocate(queue& q, memory_kind kind, std::size_t count) {
  allocation_handle owner;
  T* const first = static_cast<T*>(allocate(q, kind, count, sizeof(T), owner));
  return access::make<view<T>>(std::move(owner), first, count);
}

}  // namespace detail

/// Device memory, for any queue of that device. It is freed, without waiting, after its last buffer or view
/// has gone and the work that uses it has finished. Constructors throw errc::memory_allocation.
template <class T>
class buffer : public view<T> {
 public:
  buffer() = default;

  /// The elements are not initialised.
  buffer(queue& q, std::integral auto count)
      : view<T>{detail::allocate<T>(q, detail::memory_kind::device, static_cast<std::size_t>(count))} {}

  /// Copies the elements, which may change or go as soon as this returns. It does so even inside `record`,
  /// `precompile` and `launch_tuned`.
  template <detail::host_range Range>
  buffer(queue& q, const Range& elements) : buffer(q, std::size(elements)) {
    q.copy(elements, *this);
  }
  buffer(queue& q, std::initializer_list<T> elements) : buffer(q, elements.size()) {
    q.copy(elements, *this);
  }
};

template <detail::host_range Range>
buffer(queue&, const Range&) -> buffer<std::remove_const_t<detail::element_of<const Range>>>;

/// Dense device memory with extents, which is freed as a buffer's is: `ndarray<float, 2>{q, {rows,
/// columns}}`. Constructors throw errc::memory_allocation, or errc::invalid for extents that do not fit.
template <class T, std::size_t Rank>
class ndarray : public strided_view<T, Rank> {
  using numbers = typename strided_view<T, Rank>::numbers;

 public:
  /// Empty.
  ndarray() : strided_view<T, Rank>{view<T>{}, std::array<std::int64_t, Rank>{}} {}

  /// The elements are not initialised.
  ndarray(queue& q, numbers sizes)
      : strided_view<T, Rank>{buffer<T>{q, detail::element_count(sizes.data(), Rank)}, sizes} {}

  /// Copies the elements, in row-major order, as a buffer does.
  template <detail::host_range Range>
  ndarray(queue& q, numbers sizes, const Range& elements)
      : strided_view<T, Rank>{filled(q, sizes, elements), sizes} {}
  ndarray(queue& q, numbers sizes, std::initializer_list<T> elements)
      : strided_view<T, Rank>{filled(q, sizes, elements), sizes} {}

 private:
  template <class Range>
  static buffer<T> filled(queue& q, const numbers& sizes, const Range& elements) {
    detail::check_element_count(sizes.data(), Rank, std::size(elements));
    return buffer<T>(q, elements);
  }
};

template <std::size_t Rank, detail::host_range Range>
ndarray(queue&, const detail::any_integer (&)[Rank], const Range&)
    -> ndarray<std::remove_const_t<detail::element_of<const Range>>, Rank>;

/// Page-locked host memory. Copies to and from it do not block, and kernels can use it in place; wait for
/// them before touching it.
template <class T>
class pinned_buffer : public view<T> {
 public:
  pinned_buffer() = default;

  /// The elements are not initialised.
  pinned_buffer(queue& q, std::integral auto count)
      : view<T>{detail::allocate<T>(q, detail::memory_kind::pinned, static_cast<std::size_t>(count))} {}

  T& operator[](std::size_t index) const { return this->data()[index]; }
  [[nodiscard]] T* begin() const { return this->data(); }
  [[nodiscard]] T* end() const { return this->data() + this->size(); }
};

}  // namespace kerjit
