// The leaves of array expressions.
//
// A leaf or a node is a term: it has a `rank` and an `operand_count`, says whether it `has_user_code` and
// `is_leaf`, can `describe` its operands on the host, and can `evaluate` one element inside a kernel.
#pragma once

#include <kerjit/algorithms/formula.hpp>
#include <kerjit/runtime/queue.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace kerjit {
namespace detail {

template <class T, std::size_t Rank>
struct leaf_term {
  static_assert(Rank <= max_array_rank, "kerjit: an array expression has at most 8 dimensions");

  using value_type = std::remove_const_t<T>;
  static constexpr std::size_t rank = Rank;
  static constexpr std::size_t operand_count = 1;
  static constexpr bool has_user_code = false;
  static constexpr bool is_leaf = true;

  static decltype(auto) evaluate(const snapshot* elements) { return element_in<value_type>(*elements); }
};

template <class T>
operand operand_of(const view<T>& memory, std::size_t rank = 1, const std::int64_t* extents = nullptr,
                   const std::int64_t* strides = nullptr) {
  return {operand_kind::memory,
          &element_type_of<std::remove_const_t<T>>,
          access::state(memory).erased(),
          access::address(memory),
          static_cast<std::int64_t>(memory.size()),
          rank,
          extents,
          strides};
}

template <class T, std::size_t Rank>
operand operand_of(const strided_view<T, Rank>& memory) {
  operand one = operand_of(memory.elements(), Rank, memory.extents().data(), memory.strides().data());
  one.first = access::address(memory) - access::address(memory.elements());
  return one;
}

/// `Memory` is a view or a strided_view.
template <class T, std::size_t Rank, class Memory>
struct memory_term : leaf_term<T, Rank> {
  void describe(operand* next) const { *next = operand_of(memory); }
  [[nodiscard]] const view<T>& underlying() const {
    if constexpr (is_strided<Memory>) {
      return memory.elements();
    } else {
      return memory;
    }
  }

  Memory memory;
};

template <class T>
struct number_term : leaf_term<T, 0> {
  void describe(operand* next) const {
    *next = {operand_kind::number, &element_type_of<T>, nullptr, &number, 1, 0, nullptr, nullptr};
  }
  T number;
};

/// Defined in rearranged.hpp.
template <class Term, class... Selectors>
auto sliced(const Term& whole, const Selectors&... chosen);

void read_value(queue& q, const bytes& from, void* to);

/// Refuses to be assigned to inside a `repeat_while` that began after it was made, as that would take effect
/// once and not in each pass.
class loop_guard {
 public:
  loop_guard() noexcept;
  /// A copy is as old as its own making.
  loop_guard(const loop_guard& /*other*/) noexcept : loop_guard{} {}
  loop_guard& operator=(const loop_guard& other);
  ~loop_guard() = default;

 private:
  std::uint64_t loops_begun_;
};

}  // namespace detail

/// One value in device memory, such as the result of `queue::reduce`. As an operand it has rank 0, and needs
/// no wait. Copies name the same memory. Inside `repeat_while`, assigning to one from outside the loop throws
/// errc::invalid.
template <class T>
class device_value : public detail::leaf_term<T, 0> {
 public:
  using kj_array = void;

  /// Waits for the queue that computes it.
  [[nodiscard]] T get() const {
    T result = detail::placeholder<T>();
    detail::read_value(home_, detail::bytes_of(memory_), &result);
    return result;
  }
  /// To pass it to a kernel, or to copy it.
  [[nodiscard]] const view<T>& elements() const { return memory_; }

  void describe(detail::operand* next) const {
    if (memory_.empty()) detail::refuse_moved_from();
    *next = detail::operand_of(memory_, 0);
  }

 private:
  friend detail::access;
  device_value(queue home, view<T> memory) : home_{std::move(home)}, memory_{std::move(memory)} {}

  detail::loop_guard guard_;  ///< It comes first, so a refused assignment changes nothing.
  mutable queue home_;
  view<T> memory_;
};

/// The std::int64_t values 0 to `count - 1`, as an array that takes no memory.
class iota : public detail::leaf_term<std::int64_t, 1> {
 public:
  using kj_array = void;

  explicit iota(std::integral auto count) : count_{static_cast<std::int64_t>(count)} {}

  void describe(detail::operand* next) const {
    *next = {detail::operand_kind::position,
             &detail::element_type_of<std::int64_t>,
             nullptr,
             nullptr,
             count_,
             1,
             nullptr,
             nullptr};
  }

  /// See `strided_view::slice`.
  template <class... Selectors>
  [[nodiscard]] auto slice(const Selectors&... chosen) const {
    return detail::sliced(*this, chosen...);
  }

 private:
  std::int64_t count_;
};

namespace detail {

/// Memory that an algorithm can write.
template <class V>
concept destination = (device_range<V> || is_strided<V>) && !std::is_const_v<typename V::element_type>;

/// Room for one value, cut from a block that the queue's results share.
void* allocate_value(queue& q, std::size_t size_bytes, std::size_t alignment, allocation_handle& owner);

template <class T>
device_value<T> new_value(queue& q) {
  allocation_handle owner;
  T* const place = static_cast<T*>(allocate_value(q, sizeof(T), alignof(T), owner));
  return access::make<device_value<T>>(q, access::make<view<T>>(std::move(owner), place, std::size_t{1}));
}

}  // namespace detail

/// A buffer, a view, a strided_view, an ndarray, a device_value, an iota, or an expression over them.
template <class V>
concept array_expression = detail::array_term<V> || detail::is_strided<V> || detail::device_range<V>;

namespace detail {

template <class T, std::size_t Rank>
memory_term<T, Rank, strided_view<T, Rank>> term_of(const strided_view<T, Rank>& memory) {
  return {{}, memory};
}

template <class T>
memory_term<T, 1, view<T>> term_of(const view<T>& memory) {
  return {{}, memory};
}

template <array_term V>
const V& term_of(const V& term) {
  return term;  // NOLINT(bugprone-return-const-ref-from-parameter): no caller keeps it past its argument.
}

template <class T>
  requires(!array_expression<T>)
number_term<T> term_of(const T& number) {
  static_assert(!traced<T>, "kerjit: an array expression is built on the host, and cannot hold a var");
  static_assert(described_struct<T> || (std::is_trivially_copyable_v<T> && !host_range<T>),
                "kerjit: an array expression reads device memory; copy host data to a buffer first");
  return {{}, number};
}

template <class V>
using term = std::remove_cvref_t<decltype(term_of(std::declval<const V&>()))>;

}  // namespace detail
}  // namespace kerjit
