// Moving tiles between a tile kernel and memory.
#pragma once

#include <kerjit/dsl/atomic.hpp>
#include <kerjit/dsl/span.hpp>
#include <kerjit/dsl/tile.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace kerjit {

/// Where a tile starts along one dimension. For the rows, it may be a column of integers that names each one.
struct tile_position {
  template <scalar_operand V>
  tile_position(V first, detail::site where = KJ_HERE) : value{detail::index{first, where}.value} {}
  template <class T>
  tile_position(const tile<T>& rows, detail::site where = KJ_HERE)
      : value{detail::index{detail::tiles::element(rows), where}.value}, names_each_row{true} {}

  detail::handle value;
  bool names_each_row = false;
};

namespace detail {

/// The place of a tile in an array.
class tile_place {
 public:
  template <class T, std::size_t Rank, std::size_t Count>
  tile_place(const mdspan<T, Rank>& array, const tile_position (&position)[Count], const tile_extents& size)
      : tile_place{array.data().node,      sizeof(T), {position, Rank}, array.extents().data(),
                   array.strides().data(), size} {
    static_assert(Count == Rank, "kerjit: a tile's position has a number for each dimension of the array");
    static_assert(scalar<std::remove_const_t<T>>, "kerjit: a tile's elements are numbers");
  }
  template <class T, std::size_t Count>
  tile_place(const span<T>& array, const tile_position (&position)[Count], const tile_extents& size)
      : tile_place{mdspan<T, 1>{array.data(), {array.size()}}, position, size} {}

  [[nodiscard]] handle load(ir::type element) const;
  void store(const handle& element) const;
  /// Which elements lie in the array, and their addresses.
  [[nodiscard]] tile<bool> inside() const;
  [[nodiscard]] handle addresses() const;

 private:
  struct dimension {
    var<std::int64_t> position;
    var<std::int64_t> extent;
    var<std::int64_t> stride;
  };

  tile_place(handle base, std::size_t element_bytes, list<const tile_position> position,
             const var<std::int64_t>* extents, const var<std::int64_t>* strides, const tile_extents& size);

  [[nodiscard]] handle emit_access(ir::opcode op, ir::type type, std::vector<handle> operands) const;
  /// Refuses a whole matrix in an array of one dimension.
  [[nodiscard]] handle fitted(const handle& element) const;

  ptr<void> base_;
  std::size_t element_bytes_;
  tile_extents size_;
  bool is_line_;
  std::vector<dimension> dimensions_;  ///< At least two.
  bool names_each_row_ = false;
};

template <class T, std::size_t Rank>
T element_in(const mdspan<T, Rank>& array);
template <class T>
T element_in(const span<T>& array);

template <class Array>
using loaded_from = decltype(element_in(std::declval<const Array&>()));

template <class Array>
constexpr void require_writable() {
  static_assert(!std::is_const_v<std::remove_pointer_t<host<decltype(std::declval<const Array&>().data())>>>,
                "kerjit: a tile cannot be stored to const elements");
}

}  // namespace detail

/// A span or an mdspan. One of a single dimension counts as a row, or for a tile of one column, as a column.
template <class Array>
concept tiled_array = requires { typename detail::loaded_from<Array>; };

/// Over the array's last two dimensions, at any position. What lies outside the array reads as zero.
template <tiled_array Array, std::size_t Rank>
auto load_tile(const Array& from, const tile_position (&position)[Rank], const tile_extents& extents) {
  using element = std::remove_const_t<detail::loaded_from<Array>>;
  return detail::tiles::make(
      var<element>{detail::tile_place{from, position, extents}.load(detail::type_of<element>)}, extents);
}

/// Likewise, but what lies outside reads as `outside`.
template <tiled_array Array, std::size_t Rank, scalar_operand Number>
auto load_tile(const Array& from, const tile_position (&position)[Rank], const tile_extents& extents,
               Number outside) {
  return where(detail::tile_place{from, position, extents}.inside(), load_tile(from, position, extents),
               var<std::remove_const_t<detail::loaded_from<Array>>>{outside});
}

/// Converts to the array's type. What lies outside the array is dropped.
template <tiled_array Array, std::size_t Rank, class T>
void store_tile(const Array& to, const tile_position (&position)[Rank], const tile<T>& values) {
  detail::require_writable<Array>();
  const var<std::remove_const_t<detail::loaded_from<Array>>> element = detail::tiles::element(values);
  detail::tile_place{to, position, values.extents()}.store(element.node);
}

/// Like `store_tile`, but adds each element as `atomic_ref::fetch_add` does.
template <tiled_array Array, std::size_t Rank, class T>
void atomic_add_tile(const Array& to, const tile_position (&position)[Rank], const tile<T>& values) {
  detail::require_writable<Array>();
  using element = std::remove_const_t<detail::loaded_from<Array>>;
  static_assert(sizeof(element) >= 4 && !storage_precision<element>,
                "kerjit: tiles are added atomically only to 32- and 64-bit numbers; sum in floats, and "
                "convert those afterwards");
  const detail::tile_place place{to, position, values.extents()};
  const ptr<element> address{place.addresses()};
  const auto add = [&](const var<bool>& is_inside, const var<element>& x) {
    KJ_IF (is_inside) atomic_ref{*address}.fetch_add(x);
  };
  elementwise(add, place.inside(), tile<element>{values});
}

}  // namespace kerjit
