// Memory as the host names it: what is passed for a span, a ptr or an mdspan.
#pragma once

#include <kerjit/dsl/slice.hpp>
#include <kerjit/dsl/struct_tag.hpp>
#include <kerjit/error.hpp>
#include <kerjit/runtime/range.hpp>
#include <kerjit/runtime/shared.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace kerjit {
namespace detail {

using allocation_handle = shared<runtime::allocation>;

/// From now on, kernels may reach the allocation, which may be null, without being given it.
void note_address_taken(counted* owner) noexcept;

/// Throws errc::invalid for a negative extent, or more elements than any memory could hold.
std::size_t element_count(const std::int64_t* extents, std::size_t rank);

/// Each throws errc::invalid.
[[noreturn]] void refuse_count(std::size_t count, std::size_t element_bytes);
void check_subspan(std::size_t offset, std::size_t count, std::size_t size);
std::size_t strided_reach(const std::int64_t* extents, const std::int64_t* strides, std::size_t rank,
                          std::size_t size);

/// Fills in the strides of a dense array whose last dimension varies fastest.
void dense_strides(const std::int64_t* extents, std::int64_t* strides, std::size_t rank);

/// How many of the elements that the strides reach lie before element zero. They have passed `strided_reach`.
std::int64_t elements_before(const std::int64_t* extents, const std::int64_t* strides, std::size_t rank);

/// An argument of `slice`.
struct selector {
  enum : std::uint8_t { whole, part, index } kind;
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;
};

template <class Selector>
selector selector_of(const Selector& chosen) {
  if constexpr (std::is_same_v<Selector, whole_dimension>) {
    return {selector::whole};
  } else if constexpr (is_between<Selector>) {
    return {selector::part, any_integer{chosen.first}.value, any_integer{chosen.end}.value,
            any_integer{chosen.step}.value};
  } else {
    static_assert(std::integral<Selector>, "kerjit: slice takes all, between{first, end} or an integer");
    return {selector::index, static_cast<std::int64_t>(chosen)};
  }
}

/// Fills in the dimensions that are kept, and returns how far element zero moves. Throws errc::invalid for an
/// index outside its dimension, or a step of 0.
std::int64_t slice_layout(const std::int64_t* extents, const std::int64_t* strides, std::size_t rank,
                          const selector* chosen, std::int64_t* new_extents, std::int64_t* new_strides);

template <class From, class To>
concept same_or_adds_const = std::is_same_v<From, To> || std::is_same_v<const From, To>;

/// A T to be overwritten, even if it has no default constructor.
template <class T>
T placeholder() {
  if constexpr (std::is_default_constructible_v<T>) {
    return T();
  } else {
    return __builtin_bit_cast(T, std::array<std::byte, sizeof(T)>{});
  }
}

}  // namespace detail

template <class T, std::size_t Rank>
class strided_view;
template <class T, std::size_t Rank>
class ndarray;

/// Contiguous elements that kernels can reach. Copies name the same memory, and each keeps it alive.
/// As with std::span, it is `view<const T>` that forbids writing, not `const view<T>`.
template <class T>
class view {
  static_assert(device_copyable<T>, "kerjit: only trivially copyable types can be on a device");

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  view() = default;

  /// Memory that the caller owns, that the device can reach, and that outlives the work that uses it. Throws
  /// errc::invalid for a count that is negative, or that no memory could hold.
  view(T* device_pointer, std::integral auto count)
      : data_{device_pointer}, size_{static_cast<std::size_t>(count)} {
    if (size_ > PTRDIFF_MAX / sizeof(T)) detail::refuse_count(size_, sizeof(T));
  }

  template <detail::same_or_adds_const<T> U>
  view(const view<U>& other)
      : view{detail::access::state(other), detail::access::address(other), other.size()} {}

  view(const view&) = default;
  view& operator=(const view&) = default;
  /// Moving leaves `other` empty.
  view(view&& other) noexcept { *this = std::move(other); }
  view& operator=(view&& other) noexcept {
    state_ = std::move(other.state_);
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~view() = default;

  /// The device's address, which the host may not be able to follow.
  KJ_MISTAKE("this is device memory; give it to the kernel as a span parameter, or q.read() it on the host")
  T& operator[](const auto& index) const;

  [[nodiscard]] T* data() const {
    detail::note_address_taken(state_.erased());
    return data_;
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t size_bytes() const { return size_ * sizeof(T); }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Throws errc::invalid if it reaches past the end.
  [[nodiscard]] view subspan(std::size_t offset, std::size_t count) const {
    detail::check_subspan(offset, count, size_);
    return {state_, data_ + offset, count};
  }
  [[nodiscard]] view subspan(std::size_t offset) const {
    return subspan(offset, offset < size_ ? size_ - offset : 0);
  }

  /// See `strided_view::slice`.
  template <class Selector>
  [[nodiscard]] auto slice(const Selector& chosen) const {
    return strided_view<T, 1>{*this, size_}.slice(chosen);
  }

 private:
  friend detail::access;
  view(detail::allocation_handle owner, T* first, std::size_t count)
      : state_{std::move(owner)}, data_{first}, size_{count} {}

  [[nodiscard]] T* address() const { return data_; }

  detail::allocation_handle state_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A view with extents and strides, for an `mdspan<T, Rank>`: `strided_view{b, {rows, columns}}`.
template <class T, std::size_t Rank>
class strided_view {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  /// One number for each dimension, of any integer types.
  struct numbers : std::array<std::int64_t, Rank> {
    template <std::integral... Ns>
      requires(sizeof...(Ns) == Rank)
    numbers(Ns... ns) : std::array<std::int64_t, Rank>{static_cast<std::int64_t>(ns)...} {}
    numbers(const std::array<std::int64_t, Rank>& all) : std::array<std::int64_t, Rank>{all} {}
  };

  /// Strides count elements. The lowest address that they reach is the start of `memory`, so a dimension with
  /// a negative stride ends there. Throws errc::invalid for a negative extent, or if they reach past
  /// `memory`.
  strided_view(const view<T>& memory, numbers sizes, numbers steps)
      : elements_{memory.subspan(0, detail::strided_reach(sizes.data(), steps.data(), Rank, memory.size()))},
        extents_{sizes},
        strides_{steps},
        first_{detail::elements_before(sizes.data(), steps.data(), Rank)} {}

  /// Dense, with the last dimension varying fastest.
  strided_view(const view<T>& memory, numbers sizes) : strided_view{memory, sizes, dense(sizes)} {}

  template <detail::same_or_adds_const<T> U>
  strided_view(const strided_view<U, Rank>& other)
      : strided_view{other.elements(), other.extents(), other.strides()} {}

  strided_view(const strided_view&) = default;
  strided_view& operator=(const strided_view&) = default;
  /// Moving leaves `other` empty, with extents of 0.
  strided_view(strided_view&& other) noexcept { *this = std::move(other); }
  strided_view& operator=(strided_view&& other) noexcept {
    elements_ = std::move(other.elements_);
    extents_ = std::exchange(other.extents_, {});
    strides_ = other.strides_;
    first_ = std::exchange(other.first_, 0);
    return *this;
  }
  ~strided_view() = default;

  /// The memory from the lowest address that the strides reach to the highest.
  [[nodiscard]] const view<T>& elements() const { return elements_; }
  [[nodiscard]] const std::array<std::int64_t, Rank>& extents() const { return extents_; }
  [[nodiscard]] const std::array<std::int64_t, Rank>& strides() const { return strides_; }
  /// The product of its extents.
  [[nodiscard]] std::size_t size() const { return detail::element_count(extents_.data(), Rank); }
  /// Throws std::out_of_range for a dimension that it does not have.
  [[nodiscard]] std::int64_t extent(std::size_t dimension) const { return extents_.at(dimension); }
  [[nodiscard]] std::int64_t stride(std::size_t dimension) const { return strides_.at(dimension); }
  /// The device's address of the element whose indices are all 0.
  [[nodiscard]] T* data() const { return elements_.data() + first_; }

  /// Some of the same elements. Each dimension takes `all`, `between{first, end[, step]}`, or an index, which
  /// drops it. Throws errc::invalid for an index that the dimension does not have, or a step of 0.
  template <class... Selectors>
  [[nodiscard]] auto slice(const Selectors&... chosen) const {
    constexpr std::size_t kept = detail::sliced_rank<Rank, Selectors...>();
    const std::array<detail::selector, Rank> selectors{detail::selector_of(chosen)...};
    std::array<std::int64_t, kept> sizes{};
    std::array<std::int64_t, kept> steps{};
    const std::int64_t first = first_ + detail::slice_layout(extents_.data(), strides_.data(), Rank,
                                                             selectors.data(), sizes.data(), steps.data());
    const auto lowest =
        static_cast<std::size_t>(first - detail::elements_before(sizes.data(), steps.data(), kept));
    return strided_view<T, kept>{elements_.subspan(lowest), sizes, steps};
  }

 private:
  friend detail::access;
  [[nodiscard]] T* address() const { return detail::access::address(elements_) + first_; }

  static numbers dense(const numbers& sizes) {
    numbers steps = sizes;
    detail::dense_strides(sizes.data(), steps.data(), Rank);
    return steps;
  }

  view<T> elements_;
  std::array<std::int64_t, Rank> extents_{};
  std::array<std::int64_t, Rank> strides_{};
  std::int64_t first_ = 0;
};

template <class T, std::size_t Rank>
strided_view(const view<T>&, const detail::any_integer (&)[Rank]) -> strided_view<T, Rank>;
template <class T, std::size_t Rank>
strided_view(const view<T>&, const detail::any_integer (&)[Rank], const detail::any_integer (&)[Rank])
    -> strided_view<T, Rank>;
template <class T, std::size_t Rank>
strided_view(const view<T>&, const std::array<std::int64_t, Rank>&) -> strided_view<T, Rank>;
template <class T, std::size_t Rank>
strided_view(const view<T>&, const std::array<std::int64_t, Rank>&, const std::array<std::int64_t, Rank>&)
    -> strided_view<T, Rank>;

namespace detail {

template <class T, std::size_t Rank>
void takes_strided(const strided_view<T, Rank>& memory);

/// A strided_view or an ndarray.
template <class V>
concept is_strided = requires(const V& memory) { detail::takes_strided(memory); };

template <class T, std::size_t Rank>
void takes_ndarray(const ndarray<T, Rank>& memory);

template <class V>
concept is_ndarray = requires(const V& memory) { detail::takes_ndarray(memory); };

/// A view that has been reshaped, which may or may not have strides.
template <class V>
concept maybe_strided = requires(const V& memory) { memory.strided(); };

template <class V>
concept strided_memory = is_strided<V> || maybe_strided<V>;

/// The strided_view of a reshaped view, and anything else as it is.
template <class V>
decltype(auto) with_strides(V& memory) {
  if constexpr (maybe_strided<V>) {
    return memory.strided();
  } else {
    return memory;
  }
}

/// An array that is not simply memory, such as an iota or a sum.
template <class V>
concept array_term = requires { typename V::kj_array; };

template <class T>
void takes_view(const view<T>& memory);

/// A view, a buffer or a pinned_buffer.
template <class V>
concept device_range = requires(const V& memory) { detail::takes_view(memory); };

/// Contiguous elements in the caller's ordinary memory: a vector, an array, a std::span.
template <class R>
concept host_range =
    !device_range<std::remove_cvref_t<R>> && !is_strided<std::remove_cvref_t<R>> && requires(R& elements) {
      std::data(elements);
      std::size(elements);
    };

template <class R>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

/// Either kind of range, without its type.
struct bytes {
  counted* owner;  ///< Its allocation, if the library made it.
  void* data;
  std::size_t size;
  bool is_host_range;
};

template <class R>
bytes bytes_of(const R& elements) {
  const auto erased = [&](counted* owner, const void* first) {
    return bytes{owner, const_cast<void*>(first), std::size(elements) * sizeof(*std::data(elements)),
                 !device_range<R>};
  };
  if constexpr (device_range<R>) {
    const view<typename R::element_type>& memory = elements;
    return erased(access::state(memory).erased(), static_cast<const void*>(access::address(memory)));
  } else {
    return erased(nullptr, static_cast<const void*>(std::data(elements)));
  }
}

/// Either kind of range, or a strided_view, without its type. It borrows the extents and the strides.
struct strided_bytes {
  bytes memory;
  std::size_t element_bytes;
  std::size_t count;
  std::size_t rank = 0;
  const std::int64_t* extents = nullptr;  ///< Both are null for a range.
  const std::int64_t* strides = nullptr;

  /// Whether `memory` is its elements in row-major order.
  [[nodiscard]] bool is_dense() const;
};

template <class R>
strided_bytes strided_bytes_of(const R& array) {
  if constexpr (is_strided<R>) {
    return {bytes_of(array.elements()), sizeof(*array.data()),  array.size(),
            array.extents().size(),     array.extents().data(), array.strides().data()};
  } else {
    return {bytes_of(array), sizeof(*std::data(array)), std::size(array)};
  }
}

}  // namespace detail
}  // namespace kerjit
