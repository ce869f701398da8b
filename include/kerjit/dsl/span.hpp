// Memory that knows its extent: span, local_span, mdspan and constant tables.
#pragma once

#include <kerjit/dsl/pointer.hpp>
#include <kerjit/dsl/slice.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace kerjit {

namespace detail {

template <index_parameter Item>
var<std::int64_t> global_id(const Item& it, std::size_t dimension) {
  if constexpr (Item::index_kind != ir::index_kind::nd_range) {
    return it.get_id(dimension);
  } else {
    return it.get_global_id(dimension);
  }
}

/// Sets one dimension's extent and stride to those of the chosen part, and returns where that starts.
handle narrow_dimension(handle base, const between<index, index, index>& chosen, var<std::int64_t>& extent,
                        var<std::int64_t>& stride, std::size_t element_bytes);

}  // namespace detail

/// Contiguous elements. Like std::span it is a view: a copy refers to the same memory.
template <class T>
class span {
 public:
  span() = default;
  span(const ptr<T>& first, const var<std::int64_t>& count) : data_{first}, size_{count} {}
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_same_v<U, T>)
  span(const span<U>& other) : span{other.data(), other.size()} {}
  explicit span(const detail::initializer& from)
      : data_{from.at(offsetof(ir::span_argument, address))},
        size_{from.at(offsetof(ir::span_argument, size))} {}

  detail::element<T>& operator[](const detail::index& i) const {
    return detail::element_at<T>(data_.node, i, &size_.node);
  }

  /// The element at the item's global id.
  template <detail::index_parameter Item>
    requires(!traced<Item>)
  detail::element<T>& operator[](const Item& it) const {
    static_assert(Item::rank == 1, "kerjit: a span takes one index; use an mdspan, or the item's linear id");
    return (*this)[detail::global_id(it, 0)];
  }

  [[nodiscard]] ptr<T> data() const { return data_; }
  [[nodiscard]] var<std::int64_t> size() const { return size_; }
  [[nodiscard]] var<bool> empty() const { return size_ == 0; }
  [[nodiscard]] span subspan(const var<std::int64_t>& offset, const var<std::int64_t>& count) const {
    return {ptr<T>{detail::part_address(data_.node, offset.node, count.node, size_.node, sizeof(T))}, count};
  }
  [[nodiscard]] span subspan(const var<std::int64_t>& offset) const {
    return subspan(offset, size_ - offset);
  }

  template <class Visit, class... Spans>
  static void kj_zip(Visit visit, Spans&... spans) {
    visit(spans.data_...);
    visit(spans.size_...);
  }

 private:
  ptr<T> data_;
  var<std::int64_t> size_;
};

/// A parameter that is work-group memory, sized at each launch by `local_count{n}`. It starts unwritten.
template <class T>
class local_span : public span<T> {
  static_assert(alignof(T) <= ir::max_local_alignment,
                "kerjit: work-group memory is aligned to at most 1,024 bytes");

 public:
  using span<T>::span;
};

/// The whole elements of another type that the same bytes hold.
template <class To, class From>
auto reinterpret(const span<From>& s) {
  using element = std::conditional_t<std::is_const_v<From>, const To, To>;
  return span<element>{reinterpret<To>(s.data()),
                       s.size() * std::int64_t{sizeof(From)} / std::int64_t{sizeof(To)}};
}

/// A strided array of any rank: `m(row, column)`, or `m[it]` with an item of that rank.
template <class T, std::size_t Rank>
class mdspan {
  static_assert(Rank >= 1, "kerjit: an mdspan has at least one dimension");
  using sizes = std::array<var<std::int64_t>, Rank>;

 public:
  /// Row-major, without gaps.
  mdspan(const ptr<T>& first, const sizes& extents) : data_{first}, extents_{extents} {
    strides_[Rank - 1] = 1;
    for (std::size_t d = Rank - 1; d > 0; --d) strides_[d - 1] = strides_[d] * extents_[d];
  }
  mdspan(const ptr<T>& first, const sizes& extents, const sizes& strides)
      : data_{first}, extents_{extents}, strides_{strides} {}
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_same_v<U, T>)
  mdspan(const mdspan<U, Rank>& other) : mdspan{other.data(), other.extents(), other.strides()} {}
  explicit mdspan(const detail::initializer& from) : mdspan{from, std::make_index_sequence<Rank>{}} {}

  template <class... Rest>
  detail::element<T>& operator()(const detail::index& first, const Rest&... rest) const {
    static_assert(1 + sizeof...(Rest) == Rank, "kerjit: an mdspan takes one index for each dimension");
    detail::handle address = data_.node;
    std::size_t d = 0;
    for (const detail::index& i : {first, detail::index{rest}...}) {
      address = detail::strided_address(address, i.value, strides_[d].node, extents_[d].node, sizeof(T));
      ++d;
    }
    return detail::object_at<T>(detail::memory_initializer(address, alignof(T)));
  }

  template <detail::index_parameter Item>
  detail::element<T>& operator[](const Item& it) const {
    return [&]<std::size_t... D>(std::index_sequence<D...>) -> decltype(auto) {
      return (*this)(detail::global_id(it, D)...);
    }(std::make_index_sequence<Item::rank>{});
  }

  template <scalar_operand Index>
    requires(!detail::index_parameter<Index> && Rank == 1)
  detail::element<T>& operator[](const Index& i) const {
    return (*this)(i);
  }

  template <scalar_operand Index>
    requires(!detail::index_parameter<Index> && Rank > 1)
  KJ_MISTAKE("an mdspan takes its indices in parentheses: m(row, column)")
  span<T> operator[](const Index&) const;

  [[nodiscard]] ptr<T> data() const { return data_; }
  [[nodiscard]] var<std::int64_t> extent(std::size_t dimension) const { return extents_.at(dimension); }
  [[nodiscard]] var<std::int64_t> stride(std::size_t dimension) const { return strides_.at(dimension); }
  /// The product of the extents.
  [[nodiscard]] var<std::int64_t> size() const {
    var<std::int64_t> count = extents_[0];
    for (std::size_t d = 1; d < Rank; ++d) count *= extents_[d];
    return count;
  }
  [[nodiscard]] var<bool> empty() const { return size() == 0; }
  [[nodiscard]] const sizes& extents() const { return extents_; }
  [[nodiscard]] const sizes& strides() const { return strides_; }

  /// Some of the same elements. Each dimension takes `all`, `between{first, end[, step]}`, or an index, which
  /// drops it. As with a subscript, only the checked mode tests that they lie inside.
  template <class... Selectors>
  [[nodiscard]] auto slice(const Selectors&... chosen) const {
    constexpr std::size_t kept = detail::sliced_rank<Rank, Selectors...>();
    static_assert(kept > 0, "kerjit: a slice of an mdspan keeps a dimension; one element is m(row, column)");
    std::array<var<std::int64_t>, kept> new_extents;
    std::array<var<std::int64_t>, kept> new_strides;
    detail::handle address = data_.node;
    std::size_t d = 0;
    std::size_t n = 0;
    const auto take = [&]<class Selector>(const Selector& one) {
      if constexpr (detail::is_between<Selector> || std::is_same_v<Selector, whole_dimension>) {
        new_extents[n] = extents_[d];
        new_strides[n] = strides_[d];
        if constexpr (detail::is_between<Selector>) {
          address = detail::narrow_dimension(address, {one.first, one.end, one.step}, new_extents[n],
                                             new_strides[n], sizeof(T));
        }
        ++n;
      } else {
        address = detail::strided_address(address, detail::index{one}.value, strides_[d].node,
                                          extents_[d].node, sizeof(T));
      }
      ++d;
    };
    (take(chosen), ...);
    return mdspan<T, kept>{ptr<T>{address}, new_extents, new_strides};
  }

  template <class Visit, class... Views>
  static void kj_zip(Visit visit, Views&... views) {
    visit(views.data_...);
    for (std::size_t d = 0; d < Rank; ++d) visit(views.extents_[d]...);
    for (std::size_t d = 0; d < Rank; ++d) visit(views.strides_[d]...);
  }

 private:
  using argument = ir::mdspan_argument<Rank>;

  template <std::size_t... D>
  mdspan(const detail::initializer& from, std::index_sequence<D...> /*dimensions*/)
      : data_{from},
        extents_{var<std::int64_t>{from.at(offsetof(argument, extents) + (8 * D))}...},
        strides_{var<std::int64_t>{from.at(offsetof(argument, strides) + (8 * D))}...} {}

  ptr<T> data_;
  sizes extents_;
  sizes strides_;
};

/// The same elements with two axes exchanged; by default the last two, if it has two. A negative axis counts
/// from the end.
template <class T, std::size_t Rank>
mdspan<T, Rank> transposed(const mdspan<T, Rank>& m, std::int64_t first = Rank < 2 ? -1 : -2,
                           std::int64_t second = -1) {
  auto extents = m.extents();
  auto strides = m.strides();
  detail::exchange_axes(extents, strides, first, second);
  return {m.data(), extents, strides};
}

/// Copies a contiguous host range into the kernel, as read-only memory.
template <class Range>
auto constant_table(const Range& values) {
  using element = std::remove_cvref_t<decltype(*std::data(values))>;
  static_assert(alignof(element) <= ir::max_alignment, "kerjit: a table is aligned to at most 128 bytes");
  const std::string_view bytes{reinterpret_cast<const char*>(std::data(values)),
                               std::size(values) * sizeof(element)};
  return span<const element>{
      ptr<const element>{detail::emit_with_text(ir::opcode::table, ir::type::pointer, {}, bytes)},
      std::size(values)};
}

/// The launch's `work_group_scratch_size` bytes, aligned to 128, or to 1,024 if any call's T needs more.
/// Every call gives the same address.
template <class T = void>
ptr<T> get_work_group_scratch_memory() {
  constexpr std::size_t alignment = alignof(std::conditional_t<std::is_void_v<T>, char, T>);
  static_assert(alignment <= ir::max_local_alignment,
                "kerjit: work-group memory is aligned to at most 1,024 bytes");
  const ptr<T> start{detail::scratch_address()};
  return alignment > ir::max_alignment ? assume_aligned<alignment>(start) : start;
}

namespace detail {

template <class T>
struct parameter_traits<span<T>> : basic_parameter<span<T>, ir::parameter_kind::span, T, ir::span_argument> {
};

template <class T, std::size_t Rank>
struct parameter_traits<mdspan<T, Rank>>
    : basic_parameter<mdspan<T, Rank>, ir::parameter_kind::mdspan, T, ir::mdspan_argument<Rank>> {};

template <class T>
struct parameter_traits<local_span<T>>
    : basic_parameter<local_span<T>, ir::parameter_kind::local_span, T, ir::local_span_argument> {};

}  // namespace detail
}  // namespace kerjit
