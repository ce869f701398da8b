// Arrays in an item's private memory, and objects in work-group memory.
#pragma once

#include <kerjit/dsl/control.hpp>
#include <kerjit/dsl/span.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace kerjit {

/// Asks for an array whose elements are not zeroed first.
inline constexpr struct uninitialized_t {
} uninitialized;

namespace detail {

/// Elements that lie in memory, of any kind.
template <class T>
class array_storage {
 public:
  var<T>& operator[](const index& i) { return element_at<T>(base_.node, i, &size_.node, element_alignment_); }
  const var<T>& operator[](const index& i) const {
    return element_at<T>(base_.node, i, &size_.node, element_alignment_);
  }

  [[nodiscard]] ptr<T> data() { return base_; }
  [[nodiscard]] ptr<const T> data() const { return base_; }
  operator ptr<T>() { return base_; }
  operator ptr<const T>() const { return base_; }
  operator span<T>() { return {base_, size_}; }
  operator span<const T>() const { return {base_, size_}; }
  ptr<T> operator+(const index& i) { return base_ + i; }
  ptr<const T> operator+(const index& i) const { return base_ + i; }

  /// What a `function` needs to refer to the array.
  [[nodiscard]] handle kj_address() const { return base_.node; }

 protected:
  array_storage(const initializer& place, const var<std::int64_t>& count)
      : base_{place.address},
        size_{count},
        element_alignment_{place.alignment < alignof(T) ? place.alignment : alignof(T)} {}

  template <ir::opcode Where>
  static initializer reserve(const var<std::int64_t>& count) {
    constexpr bool is_local = Where == ir::opcode::local_memory;
    static_assert(is_local || alignof(T) <= ir::max_alignment,
                  "kerjit: an array is aligned to at most 128 bytes");
    static_assert(alignof(T) <= ir::max_local_alignment,
                  "kerjit: work-group memory is aligned to at most 1,024 bytes");
    return memory_initializer(allocate(Where, count.node, sizeof(T), alignof(T)), alignof(T));
  }

  /// Traces `action(i)` for every element, in a loop that the compiler unrolls when it is short.
  template <class Action>
  void for_each_index(Action action) const {
    for (const auto i : loop(0, size_)) action(i);
  }

  void clear() {
    for_each_index([&](const auto& i) { (*this)[i] = var<T>{}; });
  }

  ptr<T> base_;
  var<std::int64_t> size_;
  std::size_t element_alignment_;
};

/// For a plain `for` over an array, which repeats its body while tracing.
template <class Array>
struct array_cursor {
  auto& operator*() const { return (*array)[position]; }
  void operator++() { ++position; }
  bool operator==(const array_cursor&) const = default;

  Array* array;
  std::size_t position;
};

}  // namespace detail

/// An array is a value: a copy has its own elements. It lives in registers if every index is known when the
/// kernel is compiled, and in private memory otherwise.
template <class T, std::size_t N>
class var<T[N]> : public detail::array_storage<T> {
  using storage = detail::array_storage<T>;

 public:
  using kj_host_type = T[N];
  static constexpr std::size_t kj_longest_array =
      detail::largest({sizeof(T[N]) / (alignof(T) < 8 ? alignof(T) : 8), detail::longest_array<var<T>>});

  explicit var(uninitialized_t /*tag*/)
      : storage{storage::template reserve<ir::opcode::private_memory>(N), N} {}
  var() : var{uninitialized} { this->clear(); }
  var(const var& other) : var{uninitialized} { *this = other; }
  var(std::initializer_list<var<T>> first_elements) : var{} {
    if (first_elements.size() > N) detail::refuse("an array has more initialisers than elements");
    std::size_t n = 0;
    for (const var<T>& x : first_elements) (*this)[n++] = x;
  }

  explicit var(const detail::initializer& from)
      : var(from, detail::home_of_array(from, sizeof(T[N]), alignof(T))) {}

  var& operator=(const var& other) & {
    this->for_each_index([&](const auto& i) { (*this)[i] = other[i]; });
    return *this;
  }

  [[nodiscard]] static constexpr std::size_t size() { return N; }
  detail::array_cursor<var> begin() { return {this, 0}; }
  detail::array_cursor<var> end() { return {this, N}; }
  [[nodiscard]] detail::array_cursor<const var> begin() const { return {this, 0}; }
  [[nodiscard]] detail::array_cursor<const var> end() const { return {this, N}; }
  ptr<T[N]> operator&() & { return reinterpret<T[N]>(this->data()); }
  ptr<const T[N]> operator&() const& { return reinterpret<T[N]>(this->data()); }

  template <class Visit, class... Arrays>
  static void kj_zip(Visit visit, Arrays&... arrays) {
    for (std::size_t n = 0; n < N; ++n) visit(arrays[n]...);
  }

  /// The address of its elements or of a lasting copy of them, aligned for T.
  [[nodiscard]] detail::handle kj_elements(bool copies) const {
    if (!copies && this->element_alignment_ == alignof(T)) return this->kj_address();
    var kept(detail::memory_initializer(detail::allocate_lasting(sizeof(T[N]), alignof(T)), alignof(T)));
    kept = *this;
    return kept.kj_address();
  }
  /// Makes this the array at such an address.
  void kj_refer_to(detail::handle elements) { detail::assign(this->base_.node, elements); }

 private:
  var(const detail::initializer& from, const detail::array_home& home) : storage{home.place, N} {
    if (home.is_filled) return;
    if (from.from == detail::initializer::kind::zero) {
      this->clear();
      return;
    }
    for (std::size_t n = 0; n < N; ++n) (*this)[n] = var<T>(from.at(n * sizeof(T)));
  }
};

/// A `T[N]` by another name.
template <class T, std::size_t N>
class var<std::array<T, N>> : public var<T[N]> {
  using elements = var<T[N]>;

 public:
  using kj_host_type = std::array<T, N>;

  using elements::elements;
  var() = default;
  var(const elements& other) : elements(other) {}
  var(const std::array<T, N>& value)
      : elements(detail::initializer{.from = detail::initializer::kind::host_bytes, .bytes = &value}) {}

  /// From and to an array of var, which is what a template over `std::array<T, N>` gets in a kernel.
  var(const std::array<var<T>, N>& each) : elements(uninitialized) {
    for (std::size_t n = 0; n < N; ++n) (*this)[n] = each[n];
  }
  operator std::array<var<T>, N>() const {
    return [this]<std::size_t... Index>(std::index_sequence<Index...> /*each*/) {
      return std::array<var<T>, N>{(*this)[Index]...};
    }(std::make_index_sequence<N>{});
  }

  var<T>& front() { return (*this)[0]; }
  var<T>& back() { return (*this)[N - 1]; }
  [[nodiscard]] const var<T>& front() const { return (*this)[0]; }
  [[nodiscard]] const var<T>& back() const { return (*this)[N - 1]; }
  void fill(var<T> each) {
    this->for_each_index([&](const auto& i) { (*this)[i] = each; });
  }

  ptr<std::array<T, N>> operator&() & { return reinterpret<std::array<T, N>>(this->data()); }
  ptr<const std::array<T, N>> operator&() const& { return reinterpret<std::array<T, N>>(this->data()); }

  template <class Visit, class... Arrays>
  static void kj_zip(Visit visit, Arrays&... arrays) {
    visit(static_cast<std::conditional_t<std::is_const_v<Arrays>, const elements, elements>&>(arrays)...);
  }
};

template <std::size_t Index, class T, std::size_t N>
const var<T>& get(const var<T[N]>& array) {
  static_assert(Index < N, "kerjit: the array has no such element");
  return array[Index];
}

template <std::size_t Index, class T, std::size_t N>
var<T>& get(var<T[N]>& array) {
  return const_cast<var<T>&>(get<Index>(std::as_const(array)));
}

/// The elements belong to the trace, so they outlive the array.
template <std::size_t Index, class T, std::size_t N>
var<T>& get(var<T[N]>&& array) {  // NOLINT(cppcoreguidelines-rvalue-reference-param-not-moved)
  return get<Index>(array);
}

namespace detail {

/// As `for_each_leaf`, with a traced loop for each long array.
template <class Visit, class V>
void for_each_leaf_in_loops(const Visit& visit, V& x) {
  for_each_part(
      [&]<class Part>(Part& part) {
        if constexpr (holds_array<Part>) {
          for (const auto i : loop(0, static_cast<int>(Part::size()))) for_each_leaf_in_loops(visit, part[i]);
        } else {
          visit(part);
        }
      },
      x);
}

}  // namespace detail

/// The extent of a private_array that its constructor is given.
inline constexpr std::size_t constant_extent = 0;

/// `T[N]`, zeroed.
template <class T, std::size_t N = constant_extent>
class private_array : public var<T[N]> {
 public:
  using var<T[N]>::var;
  private_array() = default;
  private_array(const var<T[N]>& other) : var<T[N]>(other) {}
};

/// An array whose extent is an expression over `constant` parameters. It cannot be copied.
template <class T>
class private_array<T, constant_extent> : public detail::array_storage<T> {
  using storage = detail::array_storage<T>;

 public:
  private_array(const var<std::int64_t>& count, uninitialized_t /*tag*/)
      : storage{storage::template reserve<ir::opcode::private_memory>(count), count} {}
  explicit private_array(const var<std::int64_t>& count) : private_array{count, uninitialized} {
    this->clear();
  }
  private_array(const private_array&) = delete;
  private_array& operator=(const private_array&) = delete;

  [[nodiscard]] var<std::int64_t> size() const { return this->size_; }
};

/// One T for each work-group, unwritten at first. Each one that is constructed while tracing has its own
/// storage.
template <class T>
class work_group_static : public var<T> {
  static_assert(alignof(T) <= ir::max_local_alignment,
                "kerjit: work-group memory is aligned to at most 1,024 bytes");

 public:
  explicit work_group_static(detail::site where = KJ_HERE)
      : var<T>((detail::locate(where),
                detail::memory_initializer(
                    detail::allocate(ir::opcode::local_memory, detail::literal(1), sizeof(T), alignof(T)),
                    alignof(T)))) {}

  /// As with any variable, `auto copy = x;` reads it.
  work_group_static(const work_group_static& other, detail::site where = KJ_HERE)
      : var<T>((detail::locate(where), static_cast<const var<T>&>(other))) {
    static_assert(!std::is_array_v<T>,
                  "kerjit: pass a work_group_static array by reference, or as a span or a ptr");
  }
  work_group_static& operator=(const work_group_static& other) = default;
  using var<T>::operator=;
};

/// An array of work-group memory whose first extent is an expression over `constant` parameters.
template <class T>
class work_group_static<T[]> : public detail::array_storage<T> {
  using storage = detail::array_storage<T>;

 public:
  explicit work_group_static(const var<std::int64_t>& count, detail::site where = KJ_HERE)
      : storage{(detail::locate(where), storage::template reserve<ir::opcode::local_memory>(count)), count} {}
  work_group_static(const work_group_static&) = delete;
  work_group_static& operator=(const work_group_static&) = delete;

  [[nodiscard]] var<std::int64_t> size() const { return this->size_; }
};

}  // namespace kerjit

// For structured bindings. NOLINTBEGIN(cert-dcl58-cpp): the standard provides for these.
template <class T, std::size_t N>
struct std::tuple_size<kerjit::var<std::array<T, N>>> : std::integral_constant<std::size_t, N> {};

template <std::size_t Index, class T, std::size_t N>
struct std::tuple_element<Index, kerjit::var<std::array<T, N>>> : std::type_identity<kerjit::var<T>> {};
// NOLINTEND(cert-dcl58-cpp)
